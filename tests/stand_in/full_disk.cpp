// Preloaded, this makes the disk full for any file that would grow past STAND_IN_DISK_BYTES. With
// STAND_IN_FREE_BYTES, the disk says that it has that much free, less the files in the current folder. With
// STAND_IN_HOLD, a question about a path's disk waits until that named pipe has been opened and closed.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace {

int shrink(int result, struct statvfs& disk) {
  const char* total = std::getenv("STAND_IN_FREE_BYTES");
  if (result != 0 || total == nullptr) return result;
  uintmax_t free = std::strtoull(total, nullptr, 10);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(".")) {
    if (entry.is_regular_file()) free -= std::min(free, entry.file_size());
  }
  disk.f_bavail = free / disk.f_frsize;
  return 0;
}

}  // namespace

extern "C" __attribute__((visibility("default"))) int statvfs(const char* path,
                                                              struct statvfs* disk) noexcept {
  if (const char* pipe = std::getenv("STAND_IN_HOLD")) std::ifstream(pipe).get();
  return shrink(reinterpret_cast<int (*)(const char*, void*)>(dlsym(RTLD_NEXT, "statvfs"))(path, disk),
                *disk);
}

extern "C" __attribute__((visibility("default"))) int fstatvfs(int file, struct statvfs* disk) noexcept {
  return shrink(reinterpret_cast<int (*)(int, void*)>(dlsym(RTLD_NEXT, "fstatvfs"))(file, disk), *disk);
}

extern "C" __attribute__((visibility("default"))) int posix_fallocate(int file, off_t offset, off_t size) {
  const char* room = std::getenv("STAND_IN_DISK_BYTES");
  struct stat status{};
  // A file in memory has no link.
  const bool on_disk = fstat(file, &status) == 0 && status.st_nlink > 0;
  if (room != nullptr && on_disk && offset + size > std::strtoll(room, nullptr, 10)) return ENOSPC;
  return reinterpret_cast<decltype(&posix_fallocate)>(dlsym(RTLD_NEXT, "posix_fallocate"))(file, offset,
                                                                                           size);
}
