#include "tools/share/scratch.h"

#include <fcntl.h>

#include <cstring>
#include <format>

#include "base/error.h"
#include "replay/model/footprint_file.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

// The folder has the user's data in it, and lies beside what they are about to send.
Descriptor start_janitor(const fs::path& folder) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  const Descriptor watched(ends[0]);
  const pid_t janitor = fork();
  if (janitor < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (janitor != 0) {
    // Out of reach of Ctrl-C.
    setpgid(janitor, janitor);
    return Descriptor(ends[1]);
  }
  close(ends[1]);
  char nothing = 0;
  std::error_code ignored;
  if (::read(watched.get(), &nothing, 1) == 0) fs::remove_all(folder, ignored);
  _exit(0);
}

}  // namespace

Scratch::Scratch(fs::path result)
    : result_(result.has_filename() ? std::move(result) : result.parent_path()) {
  if (result_.empty()) throw BadInput("-o: the name is empty");
  if (fs::exists(fs::symlink_status(result_)))
    throw BadInput(std::format("-o: {} exists; give a new name", result_.string()));
  std::string folder = fs::absolute(result_).parent_path() / ".culprit-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr)
    throw BadInput(std::format("-o: cannot create {}: {}", result_.string(), std::strerror(errno)));
  folder_ = folder;
  lifeline_ = start_janitor(folder_);
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

Descriptor Scratch::create(std::string_view name) const {
  Descriptor file(open((folder_ / name).c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file)
    throw CannotTell(std::format("cannot write beside {}: {}", result_.string(), std::strerror(errno)));
  return file;
}

Trace Scratch::read(const fs::path& trace) const {
  Trace linked = read_trace(trace);
  linked.path = folder_ / "input.culprit";
  fs::create_symlink(fs::absolute(trace), linked.path);
  std::error_code none_saved;
  fs::copy_file(footprints_path(trace), footprints_path(linked.path), none_saved);
  return linked;
}

void Scratch::deliver(std::string_view name) const {
  if (fs::exists(fs::symlink_status(result_)))
    throw BadInput(std::format("-o: {} has appeared meanwhile", result_.string()));
  fs::rename(folder_ / name, result_);
}

}  // namespace culprit
