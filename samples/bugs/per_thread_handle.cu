// A batch carries its stream to another thread. The handle is cudaStreamPerThread, which means
// a different stream there. After xgboost 12171.
#include "column.cuh"

struct Batch {
  cudaStream_t stream;
  int* values = column::zeroed();
  int* doubled = column::zeroed();
};

bool consume(const Batch& batch) {
  twice<<<column::blocks, column::threads, 0, batch.stream>>>(batch.values, batch.doubled);
  return column::holds(batch.doubled, batch.stream, 2, 2);
}

int main(int argc, char** argv) {
  const Batch batch{sample::mended(argc, argv) ? sample::new_stream() : cudaStreamPerThread};
  fill<<<column::blocks, column::threads, 0, batch.stream>>>(batch.values, 1);
  sample::do_host_work();

  bool right = false;
  std::thread([&] { right = consume(batch); }).join();
  return sample::report(right);
}
