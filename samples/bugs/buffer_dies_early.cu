// A buffer's destructor frees it on the stream that allocated it, though another stream reads it.
// The next buffer then gets the same memory. After spark-rapids 8610.
#include "column.cuh"

struct Buffer {
  Buffer(int first, cudaStream_t owner) : stream(owner) {
    CHECK(cudaMallocAsync(&values, column::bytes, stream));
    fill<<<column::blocks, column::threads, 0, stream>>>(values, first);
    CHECK(cudaStreamSynchronize(stream));
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { CHECK(cudaFreeAsync(values, stream)); }

  cudaStream_t stream;
  int* values = nullptr;
};

int main(int argc, char** argv) {
  cudaStream_t loading = sample::new_stream();
  cudaStream_t computing = sample::new_stream();
  int* doubled = column::zeroed();
  {
    const Buffer batch(1, loading);
    twice<<<column::blocks, column::threads, 0, computing>>>(batch.values, doubled);
    sample::do_host_work();
    if (sample::mended(argc, argv)) sample::wait_for(computing, loading);
  }
  const Buffer next(500, loading);
  return sample::report(column::holds(doubled, computing, 2, 2) && column::holds(next.values, loading, 500));
}
