// A vector dies with its batch copy pending. Nothing writes to the freed bytes that are sent, so only the
// free itself shows the bug. After cudf 23219.
#include <array>

#include "column.cuh"

// The middle third is sent, because the allocator keeps its books at the ends of a free block.
void send_middle(int* to, cudaStream_t stream, bool mended) {
  const std::vector<int> parsed = column::sequence(1, 1, 3 * column::rows);
  const std::array targets{to};
  const std::array sources{parsed.data() + column::rows};
  const std::array sizes{column::bytes};
  cudaMemcpyAttributes attributes{};
  attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
  CHECK(cudaMemcpyBatchAsync(targets.data(), sources.data(), sizes.data(), sizes.size(), attributes, stream));
  sample::do_host_work();
  if (mended) CHECK(cudaStreamSynchronize(stream));
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  int* values = column::zeroed();
  send_middle(values, stream, sample::mended(argc, argv));
  CHECK(cudaStreamSynchronize(stream));
  return sample::report(column::holds(values, stream, 1 + column::rows));
}
