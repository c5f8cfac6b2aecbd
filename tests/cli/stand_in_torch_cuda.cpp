// As much of PyTorch's pinned allocator as the recorder meets. RELEASE_moved has other places for the virtual
// functions, RELEASE_direct calls `free` without the vtable, and in RELEASE_unknown `allocate` returns
// something else.

#include <cuda.h>

#include <array>
#include <bit>
#include <list>
#include <new>

#define EXPORT __attribute__((visibility("default")))

namespace at::cuda {
namespace {

struct Block {
  void* address = nullptr;
  size_t size = 0;
  bool in_use = true;
  CUstream other_user = nullptr;
  CUevent awaited = nullptr;
};

struct Allocated {
  void* address;
  Block* block;
#ifdef RELEASE_unknown
  std::array<void*, 2> more{};
#endif
};

struct CUDACachingHostAllocatorImpl {
#ifdef RELEASE_moved
  virtual void empty_cache() { __builtin_trap(); }
#endif

  virtual Allocated allocate(size_t size) {
    for (Block& block : blocks) {
      if (block.awaited != nullptr && cuEventQuery(block.awaited) == CUDA_SUCCESS) block.awaited = nullptr;
      if (block.in_use || block.awaited != nullptr || block.size != std::bit_ceil(size)) continue;
      block = {block.address, block.size};
      return {block.address, &block};
    }
    void* address = nullptr;
    if (cuMemHostAlloc(&address, std::bit_ceil(size), 0) != CUDA_SUCCESS) throw std::bad_alloc();
    return {address, &blocks.emplace_back(Block{address, std::bit_ceil(size)})};
  }

  virtual void free(void* handle) {
    Block& block = *static_cast<Block*>(handle);
    block.in_use = false;
    if (block.other_user == nullptr) return;
    cuEventCreate(&block.awaited, 0);
    cuEventRecord(block.awaited, block.other_user);
  }

  std::list<Block> blocks;
};

CUDACachingHostAllocatorImpl the_allocator;
CUDACachingHostAllocatorImpl* allocator = &the_allocator;

}  // namespace
}  // namespace at::cuda

// Gives a handle, or null if there is no memory.
extern "C" EXPORT void* pin(size_t size) {
  try {
    return at::cuda::allocator->allocate(size).block;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

extern "C" EXPORT void unpin(void* handle, CUstream other_user) {
  static_cast<at::cuda::Block*>(handle)->other_user = other_user;
#ifdef RELEASE_direct
  at::cuda::allocator->CUDACachingHostAllocatorImpl::free(handle);
#else
  at::cuda::allocator->free(handle);
#endif
}
