// Non-maximum suppression in one launch: a thread reads whether better boxes are kept, which other blocks may
// not have decided yet. It passes, because the last boxes have far more to compare than the first.
#include "column.cuh"

constexpr int count = 512;
constexpr int distinct = count - 32;
constexpr int threads = 128;

__device__ bool overlap(int left, int right) { return abs(left - right) < 5; }

__global__ void suppress_parallel(const int* boxes, int* keep) {
  const volatile int* decided = keep;
  const int mine = boxes[column::row()];
  int kept = 1;
  for (int better = column::row() - 1; better >= 0 && kept != 0; --better) {
    if (overlap(mine, boxes[better]) && decided[better] != 0) kept = 0;
  }
  keep[column::row()] = kept;
}

__global__ void suppress_in_order(const int* boxes, int* keep) {
  __shared__ int alive[count];
  const int box = column::row();
  alive[box] = 1;
  for (int better = 0; better < count; ++better) {
    __syncthreads();
    if (box > better && alive[better] != 0 && overlap(boxes[box], boxes[better])) alive[box] = 0;
  }
  keep[box] = alive[box];
}

int main(int argc, char** argv) {
  // The best box comes first. The last few lie on top of the first few.
  std::vector<int> positions = column::sequence(0, 10, count);
  for (int box = distinct; box < count; ++box) positions[box] = positions[box - distinct] + 1;
  cudaStream_t stream = sample::new_stream();
  const int* boxes = sample::upload(positions);
  int* keep = sample::zeroed_array<int>(count);

  if (sample::mended(argc, argv)) {
    suppress_in_order<<<1, count, 0, stream>>>(boxes, keep);
  } else {
    suppress_parallel<<<count / threads, threads, 0, stream>>>(boxes, keep);
  }

  std::vector expected(distinct, 1);
  expected.resize(count);
  return sample::report(sample::download(keep, count, stream) == expected);
}
