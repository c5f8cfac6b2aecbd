// Eight streams each build the index of one partition. The join waits for only seven of them.
#include <array>

#include "lookup.cuh"

using sample::blocks;
using sample::threads;

struct Partition {
  void stage() const {
    build_index<<<blocks, threads, 0, stream>>>(table.index);
    CHECK(cudaEventRecord(staged, stream));
  }

  sample::Lookup table;
  cudaStream_t stream = sample::new_stream();
  cudaEvent_t staged = sample::new_event();
};

struct Join {
  void probe(const sample::Lookup& table) const {
    gather<<<blocks, threads, 0, stream>>>(table.index, table.values, table.found);
    CHECK(cudaGetLastError());
  }

  cudaStream_t stream = sample::new_stream();
};

int main(int argc, char** argv) {
  const std::array<Partition, 8> partitions;
  const Join join;

  for (const Partition& partition : partitions) partition.stage();
  sample::do_host_work();

  const size_t awaited = sample::mended(argc, argv) ? partitions.size() : partitions.size() - 1;
  for (size_t i = 0; i < awaited; ++i) CHECK(cudaStreamWaitEvent(join.stream, partitions[i].staged));
  for (const Partition& partition : partitions) join.probe(partition.table);

  bool right = true;
  for (const Partition& partition : partitions) right &= partition.table.is_right(join.stream);
  return sample::report(right);
}
