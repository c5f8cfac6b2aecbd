// Independent streams each take 40 KiB of the 8 MiB device heap, and keep it until the process ends.
// Nine runs in one process would fill the heap.
#include <cstdint>

#include "arrays.cuh"

constexpr int slots = 24;

__global__ void make_scratch(uintptr_t* kept, int* status, int slot) {
  void* scratch = malloc(size_t{40} << 10);
  kept[slot] = reinterpret_cast<uintptr_t>(scratch);
  status[slot] = scratch != nullptr ? 1 : -1;
}

int main() {
  int* status = sample::zeroed_array<int>(slots);
  auto* kept = sample::zeroed_array<uintptr_t>(slots);
  for (int slot = 0; slot < slots; ++slot)
    make_scratch<<<1, 1, 0, sample::new_stream()>>>(kept, status, slot);
  CHECK(cudaDeviceSynchronize());
  return sample::report(sample::download(status, slots, nullptr) == std::vector(slots, 1));
}
