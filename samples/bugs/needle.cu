// One missing wait among 100,000 innocent launches on 16 streams.
#include <array>

#include "column.cuh"

constexpr int lane_count = 16;
constexpr int ticks_per_lane = 100'000 / lane_count;

__global__ void tick(int* ticks) { ++*ticks; }

struct Lane {
  cudaStream_t stream = sample::new_stream();
  int* ticks = sample::zeroed_array<int>(1);
};

using Lanes = std::array<Lane, lane_count>;

void advance(const Lanes& lanes, int ticks) {
  for (int i = 0; i < ticks; ++i) {
    for (const Lane& lane : lanes) tick<<<1, 1, 0, lane.stream>>>(lane.ticks);
  }
}

int main(int argc, char** argv) {
  const Lanes lanes;
  cudaStream_t producer = lanes[3].stream;
  cudaStream_t consumer = lanes[11].stream;
  int* values = column::zeroed();
  int* doubled = column::zeroed();

  constexpr int fifth = ticks_per_lane / 5;
  advance(lanes, 2 * fifth);
  fill<<<column::blocks, column::threads, 0, producer>>>(values, 1);
  advance(lanes, fifth);
  sample::do_host_work();
  if (sample::mended(argc, argv)) sample::wait_for(producer, consumer);
  twice<<<column::blocks, column::threads, 0, consumer>>>(values, doubled);
  advance(lanes, 2 * fifth);

  bool right = column::holds(doubled, consumer, 2, 2);
  for (const Lane& lane : lanes) right &= sample::download(lane.ticks, 1, lane.stream)[0] == ticks_per_lane;
  return sample::report(right);
}
