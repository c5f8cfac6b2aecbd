// The native work that overhead.py times. For each number on standard input, it runs that many iterations
// and prints the seconds that they took, with the final wait for the GPU.
#include <algorithm>
#include <functional>
#include <iostream>
#include <latch>

#include "graphs.cuh"

__global__ void empty() {}

namespace {

// One thread's share of a workload.
using Step = std::function<void()>;

Step launch() {
  return [stream = sample::new_stream()] { empty<<<1, 1, 0, stream>>>(); };
}

Step relaunch_graph() {
  constexpr int nodes = 500;
  cudaStream_t stream = sample::new_stream();
  sample::begin_capture(stream);
  for (int node = 0; node < nodes; ++node) empty<<<1, 1, 0, stream>>>();
  cudaGraphExec_t graph = sample::instantiate(sample::end_capture(stream));
  return [=] { CHECK(cudaGraphLaunch(graph, stream)); };
}

// The blocks differ from each other but never change, so a full trace hashes each copy and stays small.
std::vector<Step> copy_from_pool(int threads) {
  constexpr size_t block_bytes = 1 << 20;
  char* pool = sample::pinned_array<char>(threads * block_bytes);
  std::vector<Step> steps;
  for (int thread = 0; thread < threads; ++thread) {
    char* block = pool + thread * block_bytes;
    std::fill_n(block, block_bytes, static_cast<char>(thread + 1));
    steps.emplace_back(
        [block, to = sample::unwritten_array<char>(block_bytes), stream = sample::new_stream()] {
          CHECK(cudaMemcpyAsync(to, block, block_bytes, cudaMemcpyHostToDevice, stream));
          CHECK(cudaStreamSynchronize(stream));
        });
  }
  return steps;
}

std::vector<Step> steps_of(std::string_view workload) {
  if (workload == "launches") return {launch()};
  if (workload == "graph") return {relaunch_graph()};
  if (workload == "copies") return copy_from_pool(16);
  std::vector<Step> steps(workload == "threads" ? 8 : 0);
  std::ranges::generate(steps, launch);
  return steps;
}

double seconds_for(const std::vector<Step>& steps, long iterations) {
  std::latch ready(std::ssize(steps) + 1);
  std::vector<std::thread> threads;
  threads.reserve(steps.size());
  for (const Step& step : steps) {
    threads.emplace_back([&] {
      // A thread's first call binds the context, which is no part of the steady loop.
      CHECK(cudaDeviceSynchronize());
      ready.arrive_and_wait();
      for (long done = 0; done < iterations; ++done) step();
      CHECK(cudaGetLastError());
    });
  }
  ready.arrive_and_wait();
  const auto started = std::chrono::steady_clock::now();
  for (std::thread& thread : threads) thread.join();
  CHECK(cudaDeviceSynchronize());
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<Step> steps = steps_of(argc == 2 ? argv[1] : "");
  if (steps.empty()) {
    std::cerr << "usage: echo ITERATIONS... | workloads launches|threads|graph|copies\n";
    return 2;
  }
  for (long iterations = 0; std::cin >> iterations;) {
    std::cout << seconds_for(steps, iterations) << '\n' << std::flush;
  }
}
