// A vector is overwritten after a batch copy from it was queued. That is safe with cudaMemcpyAsync, but a
// batch may read even a pageable source in stream order. After cudf 22284.
#include <algorithm>
#include <array>

#include "column.cuh"

struct Table {
  int* keys = column::zeroed();
  int* values = column::zeroed();
};

void send_table(const std::vector<int>& parsed, const Table& table, cudaStream_t stream) {
  const std::array to{table.keys, table.values};
  const std::array from{parsed.data(), parsed.data() + column::rows};
  const std::array sizes{column::bytes, column::bytes};
  cudaMemcpyAttributes attributes{};
  attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  CHECK(cudaMemcpyBatchAsync(to.data(), from.data(), sizes.data(), sizes.size(), attributes, stream));
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  const Table table;
  std::vector<int> parsed = column::sequence(1, 1, 2 * column::rows);

  send_table(parsed, table, stream);
  sample::do_host_work();
  if (sample::mended(argc, argv)) CHECK(cudaStreamSynchronize(stream));
  std::ranges::fill(parsed, 0);
  CHECK(cudaStreamSynchronize(stream));

  return sample::report(column::holds(table.keys, stream, 1) &&
                        column::holds(table.values, stream, 1 + column::rows));
}
