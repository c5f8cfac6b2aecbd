#include "live/process_tree.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <thread>
#include <vector>

namespace culprit {
namespace {

constexpr std::chrono::seconds time_to_shut_down{5};
// For a process that belongs to another user by now, and cannot be killed.
constexpr std::chrono::seconds time_to_give_up{30};

std::multimap<pid_t, pid_t> children_by_parent() {
  std::multimap<pid_t, pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    // "pid (name) state parent ...", where the name may hold anything.
    std::string stat;
    std::getline(std::ifstream(entry.path() / "stat"), stat, '\0');
    const size_t name_end = stat.rfind(')');
    if (name_end == std::string::npos || entry.is_symlink()) continue;
    char state = 0;
    pid_t parent = 0;
    std::istringstream(stat.substr(name_end + 1)) >> state >> parent;
    children.emplace(parent, std::stoi(stat));
  }
  return children;
}

std::vector<pid_t> descendants() {
  const auto children = children_by_parent();
  std::vector<pid_t> found{getpid()};
  for (size_t next = 0; next < found.size(); ++next) {
    for (auto [child, end] = children.equal_range(found[next]); child != end; ++child) {
      found.push_back(child->second);
    }
  }
  found.erase(found.begin());
  return found;
}

bool any_child_is_left() {
  pid_t reaped = 0;
  while ((reaped = waitpid(-1, nullptr, WNOHANG)) > 0) {
  }
  return reaped == 0;
}

}  // namespace

void adopt_orphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

void end_descendants() {
  const auto started = std::chrono::steady_clock::now();
  std::set<pid_t> asked;
  while (any_child_is_left()) {
    const auto waited = std::chrono::steady_clock::now() - started;
    if (waited > time_to_give_up) return;
    for (const pid_t process : descendants()) {
      if (waited > time_to_shut_down) {
        kill(process, SIGKILL);
      } else if (asked.insert(process).second) {
        kill(process, SIGTERM);
      }
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

}  // namespace culprit
