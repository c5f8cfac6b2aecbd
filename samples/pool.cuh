// A sub-allocator in the manner of RMM's pool: one cudaMalloc, cut into blocks of one column each.
#pragma once

#include "column.cuh"

namespace sample {

class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { CHECK(cudaFree(arena_)); }

  // The block is ready for work on `stream`. The one given back last goes out first.
  int* take(cudaStream_t stream) {
    if (free_.empty()) {
      if (used_ == capacity) std::abort();
      return arena_ + column::rows * used_++;
    }
    const FreeBlock block = free_.back();
    free_.pop_back();
    if (block.idle) {
      CHECK(cudaStreamWaitEvent(stream, block.idle));
      CHECK(cudaEventDestroy(block.idle));
    }
    return block.values;
  }

  // For a block that only the work now in `stream` still uses.
  void give_back(int* values, cudaStream_t stream) {
    cudaEvent_t idle = new_event();
    CHECK(cudaEventRecord(idle, stream));
    free_.push_back({values, idle});
  }

  // For a block that nothing uses any more.
  void give_back_idle(int* values) { free_.push_back({values, nullptr}); }

 private:
  struct FreeBlock {
    int* values;
    cudaEvent_t idle;
  };

  static constexpr size_t capacity = 4096;

  int* arena_ = unwritten_array<int>(capacity * column::rows);
  size_t used_ = 0;
  std::vector<FreeBlock> free_;
};

}  // namespace sample
