#include "capture_format/file/kept_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <format>
#include <system_error>

namespace culprit {

KeptFile::KeptFile(Descriptor file) : identity_(identity_of(file.get())) {
  std::error_code ignored;
  path_ = std::filesystem::read_symlink(std::format("/proc/self/fd/{}", file.get()), ignored);
  keep(file);
  if (number_ < 0) throw std::system_error(errno, std::generic_category());
}

KeptFile::~KeptFile() {
  if (identity_of(number_) == identity_) close(number_);
}

KeptFile::Identity KeptFile::identity_of(int descriptor) {
  struct stat status{};
  fstat(descriptor, &status);
  return {status.st_dev, status.st_ino};
}

// Where the program has closed a standard stream, what it prints must not land in the file.
void KeptFile::keep(const Descriptor& file) {
  number_ = fcntl(file.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

std::optional<int> KeptFile::descriptor() {
  if (identity_of(number_) == identity_) return number_;
  reopened_ = true;
  const Descriptor file(open(path_.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK));
  if (identity_of(file.get()) != identity_) return std::nullopt;
  keep(file);
  return number_ >= 0 ? std::optional(number_) : std::nullopt;
}

}  // namespace culprit
