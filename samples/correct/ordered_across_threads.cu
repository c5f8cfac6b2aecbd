// Eight threads in a ring each build an index and follow their neighbour's. This file is compiled for
// per-thread default streams, so the null stream is another stream in each thread.
#include <array>

#include "handover.cuh"
#include "signal.cuh"

struct Worker {
  sample::Lookup lookup;
  cudaEvent_t produced = nullptr;  // Null in a worker that synchronises its stream instead.
  sample::Signal published;
};

void work(Worker& self, Worker& neighbour) {
  sample::produce(self.lookup, nullptr);
  CHECK(self.produced ? cudaEventRecord(self.produced) : cudaStreamSynchronize(nullptr));
  self.published.send();

  neighbour.published.wait();
  if (neighbour.produced) CHECK(cudaStreamWaitEvent(nullptr, neighbour.produced));
  sample::consume(neighbour.lookup, nullptr);
  CHECK(cudaStreamSynchronize(nullptr));
}

int main() {
  std::array<Worker, 8> workers;
  for (size_t i = 0; i < workers.size(); i += 2) workers[i].produced = sample::new_event();

  std::array<std::thread, 8> threads;
  for (size_t i = 0; i < workers.size(); ++i) {
    threads[i] = std::thread([&workers, i] { work(workers[i], workers[(i + 1) % workers.size()]); });
  }
  for (std::thread& thread : threads) thread.join();

  bool right = true;
  for (const Worker& worker : workers) right &= worker.lookup.is_right(nullptr);
  return sample::report(right);
}
