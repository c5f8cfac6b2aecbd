#include "tools/result_file.h"

#include <elf.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "base/error.h"
#include "replay/model/footprint_file.h"

namespace culprit {

namespace fs = std::filesystem;

bool are_one_file(const fs::path& one, const fs::path& other) {
  std::error_code error;
  if (fs::exists(one, error)) return fs::is_regular_file(one) && fs::equivalent(one, other, error);
  const auto place_of = [&](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(path, error), error);
  };
  return place_of(one) == place_of(other) && !error;
}

ResultFile::ResultFile(std::string_view flag, fs::path path) : flag_(flag), path_(std::move(path)) {
  if (path_.empty()) return;
  if (path_ == "-") cannot_write("only --json can go to standard output");
  if (fs::is_directory(path_)) cannot_write("it is a folder");
  if (access((fs::exists(path_) ? path_ : fs::absolute(path_).parent_path()).c_str(), W_OK) != 0)
    cannot_write(std::strerror(errno));
  if (is_trace(path_)) cannot_write("it is a trace");
  if (file_starts_with(path_, ELFMAG)) cannot_write("it is a program, a library or a debug file");
  if (path_.extension() == ".culprit" || path_ == footprints_path(path_))
    cannot_write("that name is for a trace or its footprints");
}

void ResultFile::write(const std::function<void(std::ostream&)>& produce) const {
  if (path_.empty()) return;
  std::ofstream file(path_);
  produce(file);
  // The reader of a pipe may leave when it has seen enough.
  if (!file.flush() && errno != EPIPE) cannot_write(std::strerror(errno));
}

void ResultFile::cannot_write(std::string_view reason) const {
  throw BadInput(std::format("{}: cannot write {}: {}", flag_, path_.string(), reason));
}

}  // namespace culprit
