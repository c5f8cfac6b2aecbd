// Preloaded, this makes the disk full for any file that would grow past STAND_IN_DISK_BYTES.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>

extern "C" __attribute__((visibility("default"))) int posix_fallocate(int file, off_t offset, off_t size) {
  const char* room = std::getenv("STAND_IN_DISK_BYTES");
  struct stat status{};
  // A file in memory has no link.
  const bool on_disk = fstat(file, &status) == 0 && status.st_nlink > 0;
  if (room != nullptr && on_disk && offset + size > std::strtoll(room, nullptr, 10)) return ENOSPC;
  return reinterpret_cast<decltype(&posix_fallocate)>(dlsym(RTLD_NEXT, "posix_fallocate"))(file, offset,
                                                                                           size);
}
