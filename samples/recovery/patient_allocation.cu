// Asks for a block until it gets one. Prints how often it was refused, and what that cost in GPU memory.
#include <nvml.h>
#include <unistd.h>

#include <array>
#include <optional>
#include <span>
#include <string>

#include "harness.cuh"

constexpr size_t block_bytes = 32 << 20;
constexpr int most_refusals = 2000;

// Free memory would count other programs too. NVML may not know a process in a container.
std::optional<long> own_mib() {
  nvmlDevice_t gpu = nullptr;
  for (unsigned index = 0; nvmlDeviceGetHandleByIndex(index, &gpu) == NVML_SUCCESS; ++index) {
    std::array<nvmlProcessInfo_t, 256> processes{};
    unsigned count = processes.size();
    if (nvmlDeviceGetComputeRunningProcesses(gpu, &count, processes.data()) != NVML_SUCCESS) continue;
    for (const nvmlProcessInfo_t& process : std::span(processes).first(count)) {
      if (static_cast<pid_t>(process.pid) == getpid()) return static_cast<long>(process.usedGpuMemory >> 20);
    }
  }
  return std::nullopt;
}

int main() {
  nvmlInit();
  CHECK(cudaDeviceSynchronize());
  const std::optional<long> before = own_mib();
  const auto growth = [&] {
    const std::optional<long> now = own_mib();
    return before && now ? std::to_string(*now - *before) : "null";
  };
  void* block = nullptr;
  int refusals = 0;
  while (refusals < most_refusals && cudaMalloc(&block, block_bytes) == cudaErrorMemoryAllocation) ++refusals;
  const std::string held = growth();
  CHECK(cudaFree(block));
  std::printf("{\"refusals\": %d, \"held_mib\": %s, \"lost_mib\": %s}\n", refusals, held.c_str(),
              growth().c_str());
}
