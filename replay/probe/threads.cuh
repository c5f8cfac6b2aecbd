// Numbers and hashes that all the patches use.
#pragma once

#include "replay/probe/shadow_slots.cuh"

namespace culprit::probe {

__device__ __forceinline__ uint64_t mixed(uint64_t value) {
  value = (value ^ (value >> 31)) * 0x9e3779b97f4a7c15;
  value = (value ^ (value >> 29)) * 0xbf58476d1ce4e5b9;
  return value ^ (value >> 32);
}

__device__ __forceinline__ uint32_t block_number() {
  return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

__device__ __forceinline__ uint32_t thread_number() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

__device__ __forceinline__ uint64_t nanoseconds() {
  uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// Within a cluster, the bits of a shared address above these hold the block's rank.
constexpr uint32_t rank_shift = 24;

struct ClusterPlace {
  // The number of the cluster's first block, counted cluster by cluster.
  uint64_t first_block;
  uint32_t rank;
};

__device__ __forceinline__ ClusterPlace cluster_place() {
#if __CUDA_ARCH__ >= 900
  const dim3 cluster = __clusterIdx();
  const dim3 clusters = __clusterGridDimInClusters();
  return {(uint64_t{cluster.z * clusters.y + cluster.y} * clusters.x + cluster.x) * __clusterSizeInBlocks(),
          __clusterRelativeBlockRank()};
#else
  return {block_number(), 0};
#endif
}

// A byte of shared memory, counted through all the blocks of the launch.
__device__ __forceinline__ uint64_t shared_place(uint64_t address, bool may_be_remote) {
  const auto [first_block, rank] = cluster_place();
  return (first_block + (may_be_remote ? address >> rank_shift & 0xf : rank)) * shared_memory_stride +
         address % shared_memory_stride;
}

__device__ __forceinline__ uint32_t own_shared_address(uint64_t offset) {
  return cluster_place().rank << rank_shift | static_cast<uint32_t>(offset);
}

}  // namespace culprit::probe
