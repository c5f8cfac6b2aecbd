// Releases of RMM that do not exist, and a use of each. CMakeLists.txt says how each is built.

#include <cstdint>

#include "arena.h"

#ifdef RMM_IN_HEADERS
#define LINKAGE inline
#else
#define LINKAGE
#endif

// NOLINTBEGIN(readability-identifier-naming): RMM's names
namespace rmm {
inline namespace RELEASE {

class __attribute__((visibility("default"))) device_buffer {
 public:
  device_buffer(size_t bytes, CUstream stream, void* (*allocate)(size_t))
      : stream_(stream), allocate_(allocate) {
    allocate_async(bytes);
  }
  device_buffer(const device_buffer&) = delete;
  ~device_buffer();

 private:
  void allocate_async(size_t bytes);
  void deallocate_async() noexcept;

#ifdef RMM_REARRANGED
  size_t size_ = 0;
  size_t capacity_ = 0;
  void* data_ = nullptr;
#else
  void* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
#endif
  [[maybe_unused]] CUstream stream_;
  void* (*allocate_)(size_t);
  [[maybe_unused]] int device_ = 0;
};

LINKAGE device_buffer::~device_buffer() { deallocate_async(); }

LINKAGE void device_buffer::allocate_async(size_t bytes) {
  size_ = capacity_ = bytes;
  data_ = allocate_(bytes);
#ifdef RMM_WITHOUT_SIZES
  size_ = capacity_ = reinterpret_cast<uintptr_t>(data_) + bytes;
#endif
}

LINKAGE void device_buffer::deallocate_async() noexcept { Arena::deallocate(data_); }

}  // namespace RELEASE
}  // namespace rmm
// NOLINTEND(readability-identifier-naming)

namespace {

Arena& arena() {
  static Arena arena;
  return arena;
}

void* allocate(size_t bytes) { return arena().allocate(bytes); }

}  // namespace

// Gives 1 if running out of memory threw.
extern "C" __attribute__((visibility("default"))) int use_buffers() {
  // This one starts CUDA inside its allocation, or else makes the first call since the library was loaded.
  const rmm::device_buffer first(50, nullptr, allocate);
  const rmm::device_buffer second(100, arena().stream(), allocate);
  const rmm::device_buffer third(200, arena().stream(), allocate);
  try {
    const rmm::device_buffer too_large(1 << 20, nullptr, allocate);
  } catch (const std::bad_alloc&) {
    return 1;
  }
  return 0;
}
