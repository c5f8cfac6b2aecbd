// Batches go up through a ring of pinned slots. The host rewrites a slot only after its copy's event.
#include <array>
#include <numeric>

#include "column.cuh"

constexpr int batches = 12;

struct Slot {
  int* staging = sample::pinned_array<int>(column::rows);
  cudaEvent_t copied = sample::new_event();
};

int main() {
  cudaStream_t stream = sample::new_stream();
  const std::array<Slot, 3> ring;
  constexpr int total_rows = batches * column::rows;
  int* values = sample::zeroed_array<int>(total_rows);

  for (int batch = 0; batch < batches; ++batch) {
    const Slot& slot = ring[batch % ring.size()];
    const int start = batch * column::rows;
    CHECK(cudaEventSynchronize(slot.copied));
    std::iota(slot.staging, slot.staging + column::rows, start);
    CHECK(cudaMemcpyAsync(values + start, slot.staging, column::bytes, cudaMemcpyHostToDevice, stream));
    CHECK(cudaEventRecord(slot.copied, stream));
  }
  return sample::report(sample::download(values, total_rows, stream) == column::sequence(0, 1, total_rows));
}
