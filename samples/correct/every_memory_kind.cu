// Uses each kind of memory that a replay must bring back, and host writes that no CUDA call announces.
#include <cuda.h>

#include <numeric>

#include "column.cuh"

using column::blocks;
using column::threads;

// Calls the driver without linking to it, as libraries do.
#define DRIVER(function, ...) call_driver<decltype(&(function))>(#function, __VA_ARGS__)

template <typename Function, typename... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  void* function = nullptr;
  CHECK(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault));
  if (function && reinterpret_cast<Function>(function)(arguments...) == CUDA_SUCCESS) return;
  std::fprintf(stderr, "%s failed\n", name);
  std::exit(EXIT_FAILURE);
}

__global__ void increment(int* values) { ++values[column::row()]; }

// The copy in device memory lets a readback show what the kernel found in `total`.
__global__ void accumulate(int* total, int amount, int* copy) {
  *total += amount;
  *copy = *total;
}

bool doubles(const int* values, cudaStream_t stream, int first) {
  static int* const doubled = column::zeroed();
  twice<<<blocks, threads, 0, stream>>>(values, doubled);
  return column::holds(doubled, stream, 2 * first, 2);
}

bool fills_and_doubles(int* values, cudaStream_t stream, int first) {
  fill<<<blocks, threads, 0, stream>>>(values, first);
  return doubles(values, stream, first);
}

bool mapped_by_hand(cudaStream_t stream) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  size_t page = 0;
  DRIVER(cuMemGetAllocationGranularity, &page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);

  CUdeviceptr base = 0;
  DRIVER(cuMemAddressReserve, &base, 2 * page, 0, 0, 0);
  for (const CUdeviceptr address : {base, base + page}) {
    CUmemGenericAllocationHandle handle = 0;
    DRIVER(cuMemCreate, &handle, page, &properties, 0);
    DRIVER(cuMemMap, address, page, 0, handle, 0);
    DRIVER(cuMemSetAccess, address, page, &access, 1);
    // The mapping keeps the memory alive.
    DRIVER(cuMemRelease, handle);
  }

  int* across_both = reinterpret_cast<int*>(base + page - column::bytes / 2);
  bool passed = fills_and_doubles(across_both, stream, 1);
  DRIVER(cuMemUnmap, base + page, page);
  passed &= fills_and_doubles(reinterpret_cast<int*>(base), stream, 2);
  DRIVER(cuMemUnmap, base, page);
  DRIVER(cuMemAddressFree, base, 2 * page);
  return passed;
}

bool from_its_own_pool(cudaStream_t stream) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  cudaMemPool_t pool = nullptr;
  CHECK(cudaMemPoolCreate(&pool, &properties));

  bool passed = true;
  for (const int first : {10, 20}) {
    int* values = nullptr;
    CHECK(cudaMallocFromPoolAsync(&values, column::bytes, pool, stream));
    passed &= fills_and_doubles(values, stream, first);
    CHECK(cudaFreeAsync(values, stream));
  }
  CHECK(cudaStreamSynchronize(stream));
  CHECK(cudaMemPoolDestroy(pool));
  return passed;
}

bool managed(cudaStream_t stream) {
  int* values = nullptr;
  CHECK(cudaMallocManaged(&values, column::bytes));
  bool passed = true;
  for (const int first : {30, 40}) {
    std::iota(values, values + column::rows, first);
    increment<<<blocks, threads, 0, stream>>>(values);
    passed &= column::holds(values, stream, first + 1);
  }
  CHECK(cudaFree(values));
  return passed;
}

// Each readback synchronises, so the host never writes while a kernel reads.
bool read_in_place(int* on_host, cudaStream_t stream) {
  int* on_device = nullptr;
  CHECK(cudaHostGetDevicePointer(&on_device, on_host, 0));
  bool passed = true;
  for (const int first : {50, 60, 50}) {
    std::iota(on_host, on_host + column::rows, first);
    passed &= doubles(on_device, stream, first);
  }
  return passed;
}

bool registered(cudaStream_t stream) {
  std::vector<int> values(column::rows);
  CHECK(cudaHostRegister(values.data(), column::bytes, cudaHostRegisterMapped));
  const bool passed = read_in_place(values.data(), stream);
  CHECK(cudaHostUnregister(values.data()));
  return passed;
}

bool pinned(cudaStream_t stream) {
  int* values = sample::pinned_array<int>(column::rows);
  const bool passed = read_in_place(values, stream);
  CHECK(cudaFreeHost(values));
  return passed;
}

// The total is zero at every launch, so comparing one launch's bytes with the last's misses the reset.
bool pinned_accumulator(cudaStream_t stream) {
  int* total = sample::pinned_array<int>(1);
  int* copy = sample::zeroed_array<int>(1);
  bool passed = true;
  for (const int amount : {3, 4, 5}) {
    *total = 0;
    accumulate<<<1, 1, 0, stream>>>(total, amount, copy);
    passed &= sample::download(copy, 1, stream).front() == amount && *total == amount;
  }
  CHECK(cudaFreeHost(total));
  return passed;
}

int main() {
  cudaStream_t stream = sample::new_stream();
  return sample::report(mapped_by_hand(stream) && from_its_own_pool(stream) && managed(stream) &&
                        registered(stream) && pinned(stream) && pinned_accumulator(stream));
}
