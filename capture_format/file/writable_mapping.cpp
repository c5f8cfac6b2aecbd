#include "capture_format/file/writable_mapping.h"

#include <sys/mman.h>

namespace culprit {
namespace {

constexpr int read_and_write = PROT_READ | PROT_WRITE;

std::atomic<WritableMapping*> newest = nullptr;

}  // namespace

WritableMapping::WritableMapping(int file, uint64_t size)
    : mapping_(map_memory(size, read_and_write, MAP_SHARED, file)) {
  madvise(data(), size, MADV_DONTFORK);
  newest = this;
}

WritableMapping::~WritableMapping() {
  WritableMapping* self = this;
  newest.compare_exchange_strong(self, nullptr);
}

bool WritableMapping::map_again(int file) {
  if (mmap(data(), size(), read_and_write, MAP_SHARED | MAP_FIXED, file, 0) == MAP_FAILED) return false;
  madvise(data(), size(), MADV_DONTFORK);
  truncated_ = false;
  return true;
}

// One page at a time, because a kernel that does not overcommit would refuse the whole mapping's size.
bool WritableMapping::absorb_fault(void* address) {
  WritableMapping* mapping = newest;
  if (mapping == nullptr) return false;
  const uintptr_t offset =
      reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(mapping->data());
  if (offset >= mapping->size()) return false;
  mapping->note_truncation();
  const auto page = static_cast<size_t>(getpagesize());
  return mmap(mapping->data() + offset / page * page, page, read_and_write,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
}

}  // namespace culprit
