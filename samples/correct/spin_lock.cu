// One lane of each warp updates global totals with plain loads and stores, under a lock with fences.
#include "column.cuh"
#include "waiting.cuh"

constexpr int blocks = 8;
constexpr int threads = 128;
constexpr int warps = blocks * threads / 32;

struct Totals {
  int visits;
  int sum;
};

__global__ void add_under_lock(int* lock, Totals* totals) {
  if (threadIdx.x % 32 != 0) return;
  if (!sample::wait_until([&] { return atomicCAS(lock, 0, 1) == 0; })) return;
  __threadfence();
  totals->visits += 1;
  totals->sum += column::row() / 32;
  __threadfence();
  atomicExch(lock, 0);
}

int main() {
  cudaStream_t stream = sample::new_stream();
  int* lock = sample::zeroed_array<int>(1);
  auto* totals = sample::zeroed_array<Totals>(1);

  add_under_lock<<<blocks, threads, 0, stream>>>(lock, totals);

  const Totals found = sample::download(totals, 1, stream)[0];
  return sample::report(found.visits == warps && found.sum == warps * (warps - 1) / 2);
}
