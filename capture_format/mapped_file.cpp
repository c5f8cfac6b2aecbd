#include "capture_format/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstring>
#include <system_error>

#include "capture_format/error.h"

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

}  // namespace culprit
