#pragma once

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "capture_format/operation.h"
#include "interpose/pools/block_report.h"
#include "interpose/pools/library.h"
#include "interpose/pools/pool_state.h"

namespace culprit {

// PyTorch's pool of pinned memory. It tells nobody of its blocks, so the recorder takes the places of its
// virtual `allocate` and `free`, and passes each call on. A process has one.
class PyTorchPinnedPool {
 public:
  explicit PyTorchPinnedPool(Recorder& recorder) : state_(recorder, Pool::pytorch_pinned) {}
  bool is_recorded() const { return state_.is_recorded(); }

  void found(const Library& torch_cuda);
  // For each driver call that succeeds inside the allocator, or inside what may be the allocator.
  void called_driver(const Operation& operation);

 private:
  // The two registers that a function may return.
  struct Allocated {
    void* address;
    void* handle;
  };

  static Allocated allocate(void* allocator, void* size, void* spare);
  static void free(void* allocator, void* handle);
  [[gnu::noinline]] void made(Allocated block, uint64_t size) noexcept;
  [[gnu::noinline]] const void* freeing(void* handle, uint64_t ticket) noexcept;
  [[gnu::noinline]] void freed(const void* address, uint64_t ticket) noexcept;

  PoolState state_;
  std::atomic<decltype(&allocate)> real_allocate_ = nullptr;
  std::atomic<decltype(&free)> real_free_ = nullptr;
  std::atomic<bool> was_called_ = false;
  std::atomic<int> calls_missed_ = 0;
  std::atomic<uint64_t> last_ticket_ = 0;

  // Held while a block is recorded, so that a free comes before the reuse on another thread.
  std::mutex mutex_;
  std::unordered_map<void*, const void*> live_;
  // Blocks that the program has freed, and the trace not yet; each with the ticket of that free.
  std::unordered_map<const void*, uint64_t> returning_;
};

}  // namespace culprit
