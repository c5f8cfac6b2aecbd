// Works as cuDF does: eight threads on their own default streams share RMM's resources, call Thrust and CUB,
// and hand kernels their input in a pinned pool.
#include <thrust/sort.h>

#include <atomic>
#include <cub/device/device_scan.cuh>
#include <numeric>
#include <rmm/device_buffer.hpp>
#include <rmm/device_uvector.hpp>
#include <rmm/exec_policy.hpp>
#include <rmm/mr/cuda_async_memory_resource.hpp>
#include <rmm/mr/cuda_memory_resource.hpp>
#include <rmm/mr/pinned_host_memory_resource.hpp>
#include <rmm/mr/pool_memory_resource.hpp>

#include "column.cuh"

constexpr int tasks = 8;
constexpr int batches = 2;

// Sorts a batch of descending keys, doubled, and checks their running sums.
bool run_batch(int first, const rmm::device_async_resource_ref& memory,
               rmm::mr::pool_memory_resource& pinned) {
  const cuda::stream_ref stream{cudaStreamPerThread};
  int* input = static_cast<int*>(pinned.allocate(stream, column::bytes, rmm::CUDA_ALLOCATION_ALIGNMENT));
  // The block is ready in the order of the stream, which the host is no part of.
  stream.sync();
  for (int row = 0; row < column::rows; ++row) input[row] = first + column::rows - 1 - row;

  rmm::device_uvector<int> keys(column::rows, stream, memory);
  twice<<<column::blocks, column::threads, 0, stream.get()>>>(input, keys.data());
  thrust::sort(rmm::exec_policy_nosync(stream, memory), keys.begin(), keys.end());

  rmm::device_uvector<int> sums(column::rows, stream, memory);
  size_t bytes = 0;
  CHECK(cub::DeviceScan::InclusiveSum(nullptr, bytes, keys.data(), sums.data(), column::rows, stream.get()));
  rmm::device_buffer scratch(bytes, stream, memory);
  CHECK(cub::DeviceScan::InclusiveSum(scratch.data(), bytes, keys.data(), sums.data(), column::rows,
                                      stream.get()));
  const std::vector<int> result = sample::download(sums.data(), column::rows, stream.get());
  pinned.deallocate(stream, input, column::bytes, rmm::CUDA_ALLOCATION_ALIGNMENT);

  std::vector<int> expected = column::sequence(2 * first, 2);
  std::partial_sum(expected.begin(), expected.end(), expected.begin());
  return result == expected;
}

bool run_tasks() {
  rmm::mr::pool_memory_resource pinned(rmm::mr::pinned_host_memory_resource{}, size_t{8} << 20);
  rmm::mr::pool_memory_resource pool(rmm::mr::cuda_memory_resource{}, size_t{64} << 20);
  rmm::mr::cuda_async_memory_resource async(size_t{64} << 20);

  std::atomic<bool> right = true;
  std::vector<std::thread> threads;
  threads.reserve(tasks);
  for (int task = 0; task < tasks; ++task) {
    threads.emplace_back([&, task] {
      CHECK(cudaSetDevice(0));
      for (int batch = 0; batch < batches; ++batch) {
        const int first = 100 * task + 10 * batch;
        if (!run_batch(first, pool, pinned) || !run_batch(first + 1, async, pinned)) right = false;
      }
      CHECK(cudaStreamSynchronize(cudaStreamPerThread));
    });
  }
  for (std::thread& thread : threads) thread.join();
  return right;
}

int main() {
  try {
    return sample::report(run_tasks());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return sample::report(false);
  }
}
