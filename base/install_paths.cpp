#include "base/install_paths.h"

#include <format>

#include "base/error.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

fs::path in_lib(const fs::path& name) {
  fs::path path = fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib" / name;
  if (!fs::exists(path)) {
    throw CannotTell(std::format("{} is missing; keep culprit's bin/ and lib/ together", path.string()));
  }
  return path;
}

}  // namespace

fs::path preload_library() { return in_lib("libculprit.so"); }
fs::path private_file(std::string_view name) { return in_lib(fs::path("culprit") / name); }

}  // namespace culprit
