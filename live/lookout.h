#pragma once

#include <chrono>
#include <map>

#include "live/process_tree.h"

namespace culprit {

// Watches a command for processes that may use the GPU without a word to the trace list: those that the
// recorder does not reach, and those that outlast the wait for them. Make it before the command starts.
class Lookout {
 public:
  // Call this often while the command runs. It limits its own cost.
  void look();
  // A line for each such process. Call this when the wait is over.
  std::vector<std::string> failures() const;

 private:
  void examine(const ProcessTree::Member& process);

  ProcessTree tree_;
  std::chrono::steady_clock::time_point next_look_;
  // A process that runs another program gets another name, and is then examined again.
  std::set<ProcessTree::Member> preloaded_;
  // Each with the reason.
  std::map<ProcessTree::Member, const char*> unreached_;
};

}  // namespace culprit
