// A partition starts beyond row 2^31 of its table, and a row number passes through an int.
// The read lands 16 GiB below the partition, and faults.
#include "column.cuh"

constexpr int64_t partition_start = 3'000'000'000;

__global__ void read_partition(const int* partition, int64_t start, int* found, bool keep_64_bits) {
  const int64_t table_row = start + column::row();
  const int64_t wanted = keep_64_bits ? table_row : static_cast<int>(table_row);
  found[column::row()] = partition[wanted - start];
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  const int* partition = sample::upload(column::sequence(1));
  int* found = column::zeroed();

  const bool mended = sample::mended(argc, argv);
  read_partition<<<column::blocks, column::threads, 0, stream>>>(partition, partition_start, found, mended);
  return sample::report(column::holds(found, stream, 1));
}
