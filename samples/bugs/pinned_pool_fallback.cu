// A kernel writes its result straight into host memory from a pinned pool. When the pool runs out it
// falls back on malloc, and the kernel faults. After cudf 14311.
#include <algorithm>
#include <utility>

#include "column.cuh"

class PinnedPool {
 public:
  explicit PinnedPool(bool grows) : grows_(grows) {}

  int* take() {
    if (spare_) return std::exchange(spare_, nullptr);
    return grows_ ? sample::pinned_array<int>(column::rows) : static_cast<int*>(std::malloc(column::bytes));
  }

 private:
  bool grows_;
  int* spare_ = sample::pinned_array<int>(column::rows);
};

bool run_batch(int* result, int first, cudaStream_t stream) {
  fill<<<column::blocks, column::threads, 0, stream>>>(result, first);
  const std::vector<int> expected = column::sequence(first);
  return TRY(cudaStreamSynchronize(stream)) && std::equal(expected.begin(), expected.end(), result);
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  PinnedPool pool(sample::mended(argc, argv));
  return sample::report(run_batch(pool.take(), 1, stream) && run_batch(pool.take(), 500, stream));
}
