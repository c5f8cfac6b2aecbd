#pragma once

#include <sys/types.h>

#include <set>
#include <string>
#include <vector>

namespace culprit {

// Makes this process the parent of any descendant whose own parent ends, so that none can slip away.
void adopt_orphans();

// A file of /proc/ID/. It is empty if the process has gone, or does not let this one read it.
std::string read_process_file(pid_t id, const char* name);

// The descendants that this process gets from now on. It may have others: a shell gives it the `tee` of
// `culprit ... > >(tee log)` as a child.
class ProcessTree {
 public:
  struct Member {
    pid_t id = 0;
    std::string name;
    auto operator<=>(const Member&) const = default;
  };

  ProcessTree();

  // A child that has ended is one of them until it is reaped.
  std::vector<Member> members() const;
  bool empty() const;

  // Asks each to end, kills those that are left after a few seconds, and waits until none is.
  void end() const;

 private:
  std::set<pid_t> strangers_;
};

}  // namespace culprit
