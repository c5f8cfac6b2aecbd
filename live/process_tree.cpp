#include "live/process_tree.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <format>
#include <fstream>
#include <map>
#include <sstream>
#include <thread>

namespace culprit {
namespace {

constexpr std::chrono::seconds time_to_shut_down{5};
// For a process that belongs to another user by now, and cannot be killed.
constexpr std::chrono::seconds time_to_give_up{30};

std::multimap<pid_t, ProcessTree::Member> children_by_parent() {
  std::multimap<pid_t, ProcessTree::Member> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    pid_t id = 0;
    if (!(std::istringstream(entry.path().filename()) >> id)) continue;
    // "pid (name) state parent ...", where the name may hold anything.
    const std::string stat = read_process_file(id, "stat");
    const size_t name_start = stat.find('(') + 1;
    const size_t name_end = stat.rfind(')');
    if (name_end == std::string::npos) continue;
    char state = 0;
    pid_t parent = 0;
    std::istringstream(stat.substr(name_end + 1)) >> state >> parent;
    children.insert({parent, {id, stat.substr(name_start, name_end - name_start)}});
  }
  return children;
}

bool has_children() {
  siginfo_t ignored{};
  return waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void reap_children() {
  while (waitpid(-1, nullptr, WNOHANG) > 0) {
  }
}

}  // namespace

void adopt_orphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

std::string read_process_file(pid_t id, const char* name) {
  return (std::ostringstream() << std::ifstream(std::format("/proc/{}/{}", id, name)).rdbuf()).str();
}

ProcessTree::ProcessTree() {
  for (const Member& earlier : members()) strangers_.insert(earlier.id);
}

std::vector<ProcessTree::Member> ProcessTree::members() const {
  if (!has_children()) return {};
  const auto children = children_by_parent();
  std::vector<Member> found{{getpid()}};
  for (size_t next = 0; next < found.size(); ++next) {
    for (auto [child, end] = children.equal_range(found[next].id); child != end; ++child) {
      if (!strangers_.contains(child->second.id)) found.push_back(child->second);
    }
  }
  found.erase(found.begin());
  return found;
}

bool ProcessTree::empty() const { return strangers_.empty() ? !has_children() : members().empty(); }

void ProcessTree::end() const {
  const auto started = std::chrono::steady_clock::now();
  std::set<pid_t> asked;
  for (reap_children(); !empty(); reap_children()) {
    const auto waited = std::chrono::steady_clock::now() - started;
    if (waited > time_to_give_up) return;
    for (const Member& process : members()) {
      if (waited > time_to_shut_down) {
        kill(process.id, SIGKILL);
      } else if (asked.insert(process.id).second) {
        kill(process.id, SIGTERM);
      }
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

}  // namespace culprit
