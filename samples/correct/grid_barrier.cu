// Blocks pass values round a ring with plain loads and stores, which a barrier between blocks orders.
#include "column.cuh"
#include "waiting.cuh"

constexpr int rounds = 4;

__global__ void pass_round(int* values, int* arrived) {
  int goal = 0;
  const auto sync_grid = [&] {
    __syncthreads();
    goal += column::blocks;
    sample::arrive_and_wait(arrived, goal);
  };
  for (int round = 0; round < rounds; ++round) {
    const int taken = values[(column::row() + column::threads) % column::rows];
    sync_grid();
    values[column::row()] = taken;
    sync_grid();
  }
}

int main() {
  cudaStream_t stream = sample::new_stream();
  int* values = sample::upload(column::sequence(0));
  int* arrived = sample::zeroed_array<int>(1);

  // Only a cooperative launch promises that all blocks run at once.
  void* arguments[] = {static_cast<void*>(&values), static_cast<void*>(&arrived)};
  CHECK(cudaLaunchCooperativeKernel(pass_round, column::blocks, column::threads, arguments, 0, stream));

  std::vector<int> expected = column::sequence(rounds * column::threads);
  for (int& value : expected) value %= column::rows;
  return sample::report(sample::download(values, column::rows, stream) == expected);
}
