#include "interpose/disk_share.h"

#include <sys/stat.h>

#include <format>
#include <fstream>
#include <set>
#include <sstream>
#include <vector>

#include "capture_format/file/compact.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

// As many as can be listed.
std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code failed;
  for (fs::directory_iterator entry(folder, failed), end; !failed && entry != end; entry.increment(failed))
    files.push_back(*entry);
  return files;
}

// Every recorder holds such a lock on its trace.
std::set<pid_t> processes_with_locks() {
  std::set<pid_t> processes;
  std::ifstream locks("/proc/locks");
  for (std::string line; std::getline(locks, line);) {
    std::string skipped;
    std::string kind;
    pid_t process = 0;
    if (std::istringstream(line) >> skipped >> kind >> skipped >> skipped >> process && kind == "FLOCK")
      processes.insert(process);
  }
  return processes;
}

// The folder shows the traces of other hosts and containers, and /proc those in other folders.
std::vector<fs::path> files_that_may_be_live(const fs::path& folder) {
  std::vector<fs::path> files = files_in(folder);
  for (const pid_t process : processes_with_locks()) {
    for (const fs::path& descriptor : files_in(std::format("/proc/{}/fd", process))) {
      std::error_code gone;
      files.push_back(fs::read_symlink(descriptor, gone));
    }
  }
  return files;
}

}  // namespace

uint64_t half_the_free_disk(const fs::path& trace) {
  // The others grow meanwhile, and more may start. What they take before this line is added back below. Taken
  // in the other order, such bytes would be missed, and each process that missed some would take a half more.
  uint64_t free = fs::space(trace).available;
  struct stat own{};
  stat(trace.c_str(), &own);
  std::set<ino_t> counted;
  for (const fs::path& file : files_that_may_be_live(trace.parent_path())) {
    struct stat status{};
    if (file.extension() == ".culprit" && stat(file.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_dev == own.st_dev && is_being_written(file) && counted.insert(status.st_ino).second) {
      free += static_cast<uint64_t>(status.st_size);
    }
  }
  return free / 2;
}

}  // namespace culprit
