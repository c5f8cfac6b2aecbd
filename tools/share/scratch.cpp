#include "tools/share/scratch.h"

#include <fcntl.h>

#include <cstring>
#include <format>

#include "base/error.h"
#include "replay/model/footprint_file.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

TemporaryFolder folder_beside(const fs::path& result) {
  if (result.empty()) throw BadInput("-o: the name is empty");
  if (fs::exists(fs::symlink_status(result)))
    throw BadInput(std::format("-o: {} exists; give a new name", result.string()));
  try {
    return TemporaryFolder(result);
  } catch (const std::system_error& problem) {
    throw BadInput(std::format("-o: cannot create {}: {}", result.string(), problem.code().message()));
  }
}

}  // namespace

Scratch::Scratch(fs::path result)
    : result_(result.has_filename() ? std::move(result) : result.parent_path()),
      folder_(folder_beside(result_)) {}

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
