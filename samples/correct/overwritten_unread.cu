// A warm-up launch reads a column that another stream may still be filling. Its result is overwritten unread.

#include "column.cuh"

int main() {
  cudaStream_t producer = sample::new_stream();
  cudaStream_t consumer = sample::new_stream();
  int* values = column::zeroed();
  int* doubled = column::zeroed();

  fill<<<column::blocks, column::threads, 0, producer>>>(values, 1);
  twice<<<column::blocks, column::threads, 0, consumer>>>(values, doubled);
  sample::wait_for(producer, consumer);
  twice<<<column::blocks, column::threads, 0, consumer>>>(values, doubled);
  return sample::report(column::holds(doubled, consumer, 2, 2));
}
