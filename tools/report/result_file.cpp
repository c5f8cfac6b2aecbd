#include "tools/report/result_file.h"

#include <unistd.h>

#include <cstring>
#include <fstream>

#include "capture_format/error.h"
#include "capture_format/layout.h"

namespace culprit {

namespace fs = std::filesystem;

ResultFile::ResultFile(std::string_view flag, fs::path path) : flag_(flag), path_(std::move(path)) {
  if (path_.empty()) return;
  if (fs::is_directory(path_)) cannot_write("it is a folder");
  if (access((fs::exists(path_) ? path_ : fs::absolute(path_).parent_path()).c_str(), W_OK) != 0)
    cannot_write(std::strerror(errno));
  if (!fs::is_regular_file(path_)) return;
  std::array<char, file_magic.size()> start{};
  std::ifstream(path_).read(start.data(), start.size());
  if (start == file_magic) cannot_write("it is a trace");
}

void ResultFile::write(const std::function<void(std::ostream&)>& produce) const {
  if (path_.empty()) return;
  std::ofstream file(path_);
  produce(file);
  if (!file.flush()) cannot_write(std::strerror(errno));
}

void ResultFile::cannot_write(std::string_view reason) const {
  throw BadInput(std::format("{}: cannot write {}: {}", flag_, path_.string(), reason));
}

}  // namespace culprit
