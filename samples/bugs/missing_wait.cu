// One stream builds an index and another follows it, with no wait between them.
// It passes, because the host is busy for longer than the index takes.
#include "lookup.cuh"

using sample::blocks;
using sample::threads;

struct Loader {
  void stage(const sample::Lookup& table) const {
    build_index<<<blocks, threads, 0, stream>>>(table.index);
    CHECK(cudaEventRecord(staged, stream));
  }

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
  const sample::Lookup table;
  const Loader loader;
  const Join join;

  loader.stage(table);
  sample::do_host_work();
  if (sample::mended(argc, argv)) CHECK(cudaStreamWaitEvent(join.stream, loader.staged));
  join.probe(table);
  return sample::report(table.is_right(join.stream));
}
