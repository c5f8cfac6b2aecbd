// Sixteen threads run 50 tasks each, and a task that fails does not stop the next. One fatal error thus
// fails hundreds of tasks, all with the same message, as in spark-rapids 4548.
#include <atomic>
#include <barrier>

#include "column.cuh"

constexpr int workers = 16;
constexpr int rounds = 50;
constexpr int fatal_error_exit_code = 20;

bool run_task(int* values, int task, cudaStream_t stream) {
  fill<<<column::blocks, column::threads, 0, stream>>>(values, task);
  return cudaGetLastError() == cudaSuccess && cudaStreamSynchronize(stream) == cudaSuccess;
}

int main() {
  std::atomic<int> failed = 0;
  std::barrier stage(workers);
  std::vector<std::thread> threads(workers);
  for (std::thread& thread : threads) {
    thread = std::thread([&, values = column::zeroed(), stream = sample::new_stream()] {
      for (int task = 0; task < rounds; ++task) {
        stage.arrive_and_wait();
        if (!run_task(values, task, stream)) ++failed;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  std::printf("%d of %d tasks failed\n", failed.load(), workers * rounds);
  return TRY(cudaDeviceSynchronize()) && failed == 0 ? EXIT_SUCCESS : fatal_error_exit_code;
}
