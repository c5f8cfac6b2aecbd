// A batch whose launch fails is tried again, but the error path skips a free. On a small card the retry
// then runs out of memory, which is only a knock-on, as in spark-rapids 9052.
#include "column.cuh"

constexpr size_t scratch_rows = 16 << 20;

bool run_batch(int first, cudaStream_t stream, bool free_on_error) {
  int* scratch = sample::unwritten_array<int>(scratch_rows);
  fill<<<column::blocks, column::threads, 0, stream>>>(scratch, first);
  if (!TRY(cudaGetLastError())) {
    if (free_on_error) CHECK(cudaFree(scratch));
    return false;
  }
  const bool right = column::holds(scratch, stream, first);
  CHECK(cudaFree(scratch));
  return right;
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  int finished = 0;
  for (int attempt = 0; attempt < 10 && finished < 5; ++attempt) {
    if (run_batch(finished, stream, sample::mended(argc, argv))) ++finished;
  }
  return sample::report(finished == 5);
}
