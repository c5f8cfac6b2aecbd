// Uses every kind of operation that a trace holds, and reads back what each did.
// Each part has numbers of its own, so that what an earlier part left behind cannot pass for its result.
#include <cooperative_groups.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "harness.cuh"

constexpr int width = 200;  // No multiple of a pitch, so that rows are padded.
constexpr int height = 256;
constexpr int count = width * height;
constexpr size_t row_bytes = width * sizeof(int);
constexpr size_t bytes = count * sizeof(int);
constexpr size_t page_bytes = 4096;

using Numbers = std::vector<int>;

struct Addition {
  char tag;  // Puts padding before the pointer.
  int* const* arrays;
  int amount;
};

__constant__ int increment;
__device__ int launches = 100;

__device__ int position() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }

__global__ void count_from(int* array, int first) { array[position()] = first + position(); }

__global__ void add_increment(int* array) {
  array[position()] += increment;
  if (position() == 0) ++launches;
}

__global__ void add_through_table(Addition addition) {
  addition.arrays[blockIdx.y][position()] += addition.amount;
}

__global__ void add_through_shared_memory(int* array, int slots) {
  extern __shared__ int ones[];
  ones[slots - 1 - threadIdx.x] = 1;
  __syncthreads();
  array[position()] += ones[slots - blockDim.x + threadIdx.x];
}

__global__ void add_one_if_cooperative(int* array) {
  if (!cooperative_groups::this_grid().is_valid()) return;
  for (int i = position(); i < count; i += static_cast<int>(gridDim.x * blockDim.x)) ++array[i];
}

Numbers numbers_from(int first) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

bool counts_from(const int* host, int first) {
  return std::equal(host, host + count, numbers_from(first).begin());
}

// What the parts share. The stream is a blocking one, so it is ordered with the calls that name none.
struct Arrays {
  Arrays() {
    CHECK(cudaMalloc(&device, bytes));
    CHECK(cudaMalloc(&other, bytes));
    CHECK(cudaMallocHost(&pinned, bytes));
  }

  cudaStream_t stream = sample::new_stream(cudaStreamDefault);
  int* device = nullptr;
  int* other = nullptr;
  int* pinned = nullptr;
};

Numbers download(const int* device) {
  Numbers numbers(count);
  CHECK(cudaMemcpy(numbers.data(), device, bytes, cudaMemcpyDeviceToHost));
  return numbers;
}

// Sends numbers from `host` through both device arrays and back, first with plain and then with async copies.
bool round_trips(const Arrays& arrays, int* host, int first) {
  std::iota(host, host + count, first);
  CHECK(cudaMemcpy(arrays.device, host, bytes, cudaMemcpyHostToDevice));
  CHECK(cudaMemcpy(arrays.other, arrays.device, bytes, cudaMemcpyDeviceToDevice));
  std::fill_n(host, count, 0);
  CHECK(cudaMemcpy(host, arrays.other, bytes, cudaMemcpyDeviceToHost));
  if (!counts_from(host, first)) return false;

  std::iota(host, host + count, first + 1);
  CHECK(cudaMemcpyAsync(arrays.device, host, bytes, cudaMemcpyHostToDevice, arrays.stream));
  CHECK(cudaMemcpyAsync(arrays.other, arrays.device, bytes, cudaMemcpyDefault, arrays.stream));
  CHECK(cudaStreamSynchronize(arrays.stream));
  std::fill_n(host, count, 0);
  CHECK(cudaMemcpyAsync(host, arrays.other, bytes, cudaMemcpyDeviceToHost, arrays.stream));
  CHECK(cudaStreamSynchronize(arrays.stream));
  return counts_from(host, first + 1);
}

bool linear_copies(const Arrays& arrays) {
  Numbers pageable(count);
  // Whole pages, so that registering them pins no part of another array.
  static_assert(bytes % page_bytes == 0);
  auto* registered = static_cast<int*>(std::aligned_alloc(page_bytes, bytes));
  CHECK(cudaHostRegister(registered, bytes, cudaHostRegisterDefault));
  const bool right = round_trips(arrays, pageable.data(), 10) && round_trips(arrays, arrays.pinned, 20) &&
                     round_trips(arrays, registered, 30);
  CHECK(cudaHostUnregister(registered));
  std::free(registered);
  return right;
}

// The upload's source is not yet written when the upload is queued.
bool bounce_through_pinned_memory(const Arrays& arrays) {
  count_from<<<height, width, 0, arrays.stream>>>(arrays.device, 40);
  CHECK(cudaMemcpyAsync(arrays.pinned, arrays.device, bytes, cudaMemcpyDeviceToHost, arrays.stream));
  CHECK(cudaMemcpyAsync(arrays.other, arrays.pinned, bytes, cudaMemcpyHostToDevice, arrays.stream));
  return download(arrays.other) == numbers_from(40);
}

bool pitched_copies_and_memset(const Arrays& arrays) {
  constexpr int cleared_columns = 8;
  int* pitched = nullptr;
  size_t pitch = 0;
  CHECK(cudaMallocPitch(&pitched, &pitch, row_bytes, height));
  Numbers expected = numbers_from(50);
  Numbers result(count);
  CHECK(cudaMemcpy2D(pitched, pitch, expected.data(), row_bytes, row_bytes, height, cudaMemcpyHostToDevice));
  CHECK(cudaMemset2D(pitched, pitch, 0xff, cleared_columns * sizeof(int), height));
  CHECK(cudaMemcpy2DAsync(arrays.device, row_bytes, pitched, pitch, row_bytes, height,
                          cudaMemcpyDeviceToDevice, arrays.stream));
  CHECK(cudaMemcpy2D(result.data(), row_bytes, pitched, pitch, row_bytes, height, cudaMemcpyDeviceToHost));
  CHECK(cudaFree(pitched));
  for (size_t row = 0; row < height; ++row) std::fill_n(&expected[row * width], cleared_columns, -1);
  return result == expected && download(arrays.device) == expected;
}

bool copy_in_three_dimensions(const Arrays& arrays) {
  constexpr size_t depth = 4;
  Numbers numbers = numbers_from(60);
  cudaMemcpy3DParms copy{};
  copy.srcPtr = make_cudaPitchedPtr(numbers.data(), row_bytes, row_bytes, height / depth);
  copy.dstPtr = make_cudaPitchedPtr(arrays.device, row_bytes, row_bytes, height / depth);
  copy.extent = make_cudaExtent(row_bytes, height / depth, depth);
  copy.kind = cudaMemcpyHostToDevice;
  CHECK(cudaMemcpy3D(&copy));
  return download(arrays.device) == numbers;
}

void copy_batch(std::array<int*, 2> to, std::array<int*, 2> from, cudaStream_t stream) {
  const std::array sizes{bytes, bytes};
  cudaMemcpyAttributes attributes{};
  attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  CHECK(cudaMemcpyBatchAsync(to.data(), from.data(), sizes.data(), sizes.size(), attributes, stream));
  CHECK(cudaStreamSynchronize(stream));
}

// Swaps a pinned and a pageable array by way of the device.
bool batch_copies(const Arrays& arrays) {
  Numbers pageable = numbers_from(70);
  std::iota(arrays.pinned, arrays.pinned + count, 80);
  copy_batch({arrays.device, arrays.other}, {arrays.pinned, pageable.data()}, arrays.stream);
  copy_batch({pageable.data(), arrays.pinned}, {arrays.device, arrays.other}, arrays.stream);
  return counts_from(arrays.pinned, 70) && counts_from(pageable.data(), 80);
}

bool linear_memsets(const Arrays& arrays) {
  CHECK(cudaMemset(arrays.device, 0x01, bytes));
  CHECK(cudaMemsetAsync(arrays.other, 0x02, bytes, arrays.stream));
  return download(arrays.device) == Numbers(count, 0x01010101) &&
         download(arrays.other) == Numbers(count, 0x02020202);
}

// The pool gives the second allocation the first one's address.
bool stream_ordered_allocations(const Arrays& arrays) {
  for (int* result : {arrays.device, arrays.other}) {
    int* scratch = nullptr;
    CHECK(cudaMallocAsync(&scratch, bytes, arrays.stream));
    count_from<<<height, width, 0, arrays.stream>>>(scratch, result == arrays.device ? 90 : 100);
    CHECK(cudaMemcpyAsync(result, scratch, bytes, cudaMemcpyDeviceToDevice, arrays.stream));
    CHECK(cudaFreeAsync(scratch, arrays.stream));
  }
  return download(arrays.device) == numbers_from(90) && download(arrays.other) == numbers_from(100);
}

bool module_globals(const Arrays& arrays) {
  const int two = 2;
  CHECK(cudaMemcpyToSymbol(increment, &two, sizeof(int)));
  count_from<<<height, width, 0, arrays.stream>>>(arrays.device, 110);
  for (int i = 0; i < 3; ++i) add_increment<<<height, width, 0, arrays.stream>>>(arrays.device);
  int counted = 0;
  CHECK(cudaMemcpyFromSymbol(&counted, launches, sizeof(int)));
  return counted == 103 && download(arrays.device) == numbers_from(116);
}

bool kernel_writes_pinned_memory(const Arrays& arrays) {
  count_from<<<height, width, 0, arrays.stream>>>(arrays.pinned, 120);
  CHECK(cudaStreamSynchronize(arrays.stream));
  return counts_from(arrays.pinned, 120);
}

bool hidden_pointers(const Arrays& arrays) {
  const std::array pointers{arrays.device, arrays.other};
  void* table = nullptr;
  CHECK(cudaMalloc(&table, sizeof(pointers)));
  CHECK(cudaMemcpy(table, &pointers, sizeof(pointers), cudaMemcpyHostToDevice));
  count_from<<<height, width, 0, arrays.stream>>>(arrays.device, 130);
  count_from<<<height, width, 0, arrays.stream>>>(arrays.other, 140);
  const Addition addition{'+', static_cast<int**>(table), 5};
  add_through_table<<<dim3(height, 2), width, 0, arrays.stream>>>(addition);
  const bool right =
      download(arrays.device) == numbers_from(135) && download(arrays.other) == numbers_from(145);
  CHECK(cudaFree(table));
  return right;
}

bool special_launches(const Arrays& arrays) {
  cudaLaunchAttribute priority{};
  priority.id = cudaLaunchAttributePriority;
  const cudaLaunchConfig_t config{dim3(height), dim3(width), 0, arrays.stream, &priority, 1};
  CHECK(cudaLaunchKernelEx(&config, count_from, arrays.device, 150));

  int* array = arrays.device;
  void* arguments[] = {static_cast<void*>(&array)};
  CHECK(cudaLaunchCooperativeKernel(add_one_if_cooperative, 4, width, arguments, 0, arrays.stream));

  // More than the 48 KiB that a kernel gets without asking.
  constexpr int shared_bytes = 60 << 10;
  CHECK(cudaFuncSetAttribute(add_through_shared_memory, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             shared_bytes));
  add_through_shared_memory<<<height, width, shared_bytes, arrays.stream>>>(array,
                                                                            shared_bytes / sizeof(int));
  return download(array) == numbers_from(152);
}

bool failed_allocation(const Arrays&) {
  void* absurd = nullptr;
  return cudaMalloc(&absurd, size_t{1} << 50) == cudaErrorMemoryAllocation;
}

int main() {
  const Arrays arrays;
  bool right = true;
  int number = 0;
  for (auto* part :
       {linear_copies, bounce_through_pinned_memory, pitched_copies_and_memset, copy_in_three_dimensions,
        batch_copies, linear_memsets, failed_allocation, stream_ordered_allocations, module_globals,
        kernel_writes_pinned_memory, hidden_pointers, special_launches}) {
    ++number;
    if (part(arrays)) continue;
    std::fprintf(stderr, "part %d gave a wrong result\n", number);
    right = false;
  }
  CHECK(cudaFreeHost(arrays.pinned));
  CHECK(cudaStreamDestroy(arrays.stream));
  // Frees the device arrays too.
  CHECK(cudaDeviceReset());
  return sample::report(right);
}
