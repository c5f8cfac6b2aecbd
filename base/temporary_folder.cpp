#include "base/temporary_folder.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <array>
#include <fstream>
#include <system_error>

#include "base/log.h"
#include "base/spawning.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

// A scheduler that cancels a job signals all of its processes at once.
constexpr const char* janitor_script = R"(trap '' HUP INT TERM; read -r nothing; command -p rm -rf -- "$0")";

}  // namespace

TemporaryFolder::TemporaryFolder(const fs::path& neighbour) {
  std::string name = fs::absolute(neighbour).parent_path() / ".culprit-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category());
  path_ = name;
  try {
    start_janitor();
  } catch (const std::system_error& problem) {
    // An image with no shell, or a limit on processes, must not cost the result itself.
    debug_log("a kill would leave {} behind: {}", name, problem.what());
  }
}

void TemporaryFolder::start_janitor() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category());
  const Descriptor watched(ends[0]);
  lifeline_ = Descriptor(ends[1]);
  janitor_ = spawn({.command = {"/bin/sh", "-c", janitor_script, path_},
                    .redirections = {{STDIN_FILENO, watched.get()}},
                    .own_group = true});
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  if (janitor_ == 0) return;
  kill(janitor_, SIGKILL);
  waitpid(janitor_, nullptr, 0);
}

void replace_file(const fs::path& path, const std::function<void(std::ostream&)>& produce) {
  const TemporaryFolder folder(path);
  const fs::path draft = folder / "draft";
  std::ofstream file(draft, std::ios::binary);
  produce(file);
  file.close();
  if (!file) throw std::system_error(errno, std::generic_category());
  if (fs::exists(path)) {
    // Some file systems have no permissions to set.
    std::error_code ignored;
    fs::permissions(draft, fs::status(path).permissions(), ignored);
  }
  fs::rename(draft, path);
}

}  // namespace culprit
