#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstring>
#include <fstream>
#include <system_error>

#include "base/error.h"

namespace culprit {

void Unmap::operator()(std::byte* address) const { munmap(address, size); }

Mapping map_memory(size_t size, int protection, int flags, int descriptor) {
  void* address = mmap(nullptr, size, protection, flags, descriptor, 0);
  if (address == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  return {static_cast<std::byte*>(address), Unmap{size}};
}

MappedFile::MappedFile(const std::filesystem::path& path) {
  // Without O_NONBLOCK, opening a named pipe would hang.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) throw BadInput(std::strerror(errno));
  if (S_ISDIR(status.st_mode)) throw BadInput("it is a folder");
  if (!S_ISREG(status.st_mode)) throw BadInput("it is not a regular file");
  if (status.st_size == 0) throw BadInput("it is empty");
  mapping_ = map_memory(static_cast<size_t>(status.st_size), PROT_READ, MAP_SHARED, file.get());
}

void MappedFile::count_as_read(uint64_t bytes) {
  constexpr uint64_t most_resident_bytes = uint64_t{64} << 20;
  resident_bytes_ += bytes;
  if (resident_bytes_ < most_resident_bytes) return;
  madvise(mapping_.get(), mapping_.get_deleter().size, MADV_DONTNEED);
  resident_bytes_ = 0;
}

bool file_starts_with(const std::filesystem::path& path, std::string_view magic) {
  std::string start(magic.size(), '\0');
  if (std::filesystem::is_regular_file(path)) std::ifstream(path).read(start.data(), std::ssize(start));
  return start == magic;
}

}  // namespace culprit
