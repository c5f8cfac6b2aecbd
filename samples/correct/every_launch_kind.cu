// Launches whose results depend on an attribute or a limit, so a replay that drops one gives other numbers.
#include "column.cuh"

using column::blocks;
using column::threads;

// More than the default heap of 8 MiB holds.
constexpr size_t large_block = size_t{16} << 20;

__device__ int blocks_in_cluster() {
  int count = 1;
#if __CUDA_ARCH__ >= 900
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(count));
#endif
  return count;
}

__global__ void note_cluster(int* sizes) { sizes[column::row()] = blocks_in_cluster(); }

__global__ void note_required_cluster(int* sizes) { sizes[column::row()] = blocks_in_cluster(); }

__global__ void release_then_fill(int* values) {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  values[column::row()] = 1 + column::row();
}

__global__ void wait_then_double(const int* values, int* doubled) {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
  doubled[column::row()] = 2 * values[column::row()];
}

__global__ void use_heap(int* result, int value) {
  void* block = malloc(large_block);
  if (!block) return;
  constexpr size_t count = large_block / sizeof(int);
  volatile int* last = static_cast<int*>(block) + count - 1;
  *last = value;
  *result = *last;
  free(block);
}

cudaLaunchConfig_t launch_with(cudaLaunchAttribute& attribute, cudaStream_t stream) {
  return {dim3(blocks), dim3(threads), 0, stream, &attribute, 1};
}

bool with_a_raised_heap(cudaStream_t stream) {
  CHECK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 4 * large_block));
  int* result = sample::zeroed_array<int>(1);
  use_heap<<<1, 1, 0, stream>>>(result, 42);
  return sample::download(result, 1, stream).front() == 42;
}

bool clustered_by_the_launch(cudaStream_t stream) {
  int* sizes = column::zeroed();
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeClusterDimension;
  attribute.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t launch = launch_with(attribute, stream);
  CHECK(cudaLaunchKernelEx(&launch, note_cluster, sizes));
  return column::holds(sizes, stream, 2, 0);
}

bool clustered_by_the_function(cudaStream_t stream) {
  int* sizes = column::zeroed();
  CHECK(cudaFuncSetAttribute(note_required_cluster, cudaFuncAttributeRequiredClusterWidth, 4));
  CHECK(cudaFuncSetAttribute(note_required_cluster, cudaFuncAttributeRequiredClusterHeight, 1));
  CHECK(cudaFuncSetAttribute(note_required_cluster, cudaFuncAttributeRequiredClusterDepth, 1));
  note_required_cluster<<<blocks, threads, 0, stream>>>(sizes);
  CHECK(cudaGetLastError());
  return column::holds(sizes, stream, 4, 0);
}

bool chained_programmatically(cudaStream_t stream) {
  int* values = column::zeroed();
  int* doubled = column::zeroed();
  cudaLaunchAttribute attribute{};
  attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attribute.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t launch = launch_with(attribute, stream);
  release_then_fill<<<blocks, threads, 0, stream>>>(values);
  CHECK(cudaLaunchKernelEx(&launch, wait_then_double, values, doubled));
  return column::holds(doubled, stream, 2, 2);
}

int main() {
  cudaStream_t stream = sample::new_stream();
  int major = 0;
  CHECK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));

  bool right = with_a_raised_heap(stream);
  if (major >= 9) {
    right &= clustered_by_the_launch(stream) && clustered_by_the_function(stream) &&
             chained_programmatically(stream);
  }
  return sample::report(right);
}
