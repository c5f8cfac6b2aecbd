#include "tools/share/scratch.h"

#include <fcntl.h>

#include <cstring>
#include <format>

#include "capture_format/error.h"

namespace culprit {

namespace fs = std::filesystem;

Scratch::Scratch(fs::path result)
    : result_(result.has_filename() ? std::move(result) : result.parent_path()) {
  if (fs::exists(fs::symlink_status(result_)))
    throw BadInput(std::format("-o: {} exists; give a new name", result_.string()));
  std::string folder = fs::absolute(result_).parent_path() / ".culprit-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr)
    throw BadInput(std::format("-o: cannot create {}: {}", result_.string(), std::strerror(errno)));
  folder_ = folder;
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

fs::path Scratch::link_to(const fs::path& trace) const {
  const fs::path link = folder_ / "input.culprit";
  fs::create_symlink(fs::absolute(trace), link);
  const fs::path footprints = fs::path(trace).replace_extension(".footprints");
  std::error_code none_saved;
  fs::copy_file(footprints, folder_ / "input.footprints", none_saved);
  return link;
}

void Scratch::deliver(std::string_view name) const {
  if (fs::exists(fs::symlink_status(result_)))
    throw BadInput(std::format("-o: {} has appeared meanwhile", result_.string()));
  fs::rename(folder_ / name, result_);
}

}  // namespace culprit
