// Work is forked onto four streams, and the result is copied back on their parent with no join.
#include <array>

#include "column.cuh"

constexpr int forks = 4;

int main(int argc, char** argv) {
  cudaStream_t parent = sample::new_stream();
  std::array<cudaStream_t, forks> streams{};
  for (cudaStream_t& stream : streams) stream = sample::new_stream();
  int* values = column::zeroed();

  for (int part = 0; part < forks; ++part) {
    const int start = part * (column::rows / forks);
    sample::wait_for(parent, streams[part]);
    fill<<<column::blocks / forks, column::threads, 0, streams[part]>>>(values + start, 1 + start);
  }

  sample::do_host_work();
  if (sample::mended(argc, argv)) {
    for (cudaStream_t stream : streams) sample::wait_for(stream, parent);
  }
  return sample::report(column::holds(values, parent, 1));
}
