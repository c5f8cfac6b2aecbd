#pragma once

#include <unistd.h>

#include <filesystem>
#include <memory>
#include <utility>

#include "base/range.h"

namespace culprit {

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

struct Unmap {
  size_t size = 0;
  void operator()(std::byte* address) const;
};
using Mapping = std::unique_ptr<std::byte, Unmap>;

// mmap that owns its result and throws std::system_error.
Mapping map_memory(size_t size, int protection, int flags, int descriptor = -1);

// A whole file, read-only.
class MappedFile {
 public:
  MappedFile() = default;
  // Throws BadInput, whose message leaves the path to the caller.
  explicit MappedFile(const std::filesystem::path& path);
  Bytes bytes() const { return {mapping_.get(), mapping_.get_deleter().size}; }
  // Mapped pages count as the process's memory, to a batch scheduler as well. So a reader of a large file
  // says how much it has read, and that leaves the resident size now and then. The bytes stay readable.
  void count_as_read(uint64_t bytes);

 private:
  Mapping mapping_;
  uint64_t resident_bytes_ = 0;
};

// False for anything but a regular file.
bool file_starts_with(const std::filesystem::path& path, std::string_view magic);

}  // namespace culprit
