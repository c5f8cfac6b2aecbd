// One kernel sets a field of each page, while another loads whole pages and uses only their other field.

#include "column.cuh"

struct alignas(8) Page {
  int rows;
  int encoded_bytes;
};

__global__ void encode(Page* pages) { pages[column::row()].encoded_bytes = 1 + column::row(); }

__global__ void count_rows(const Page* pages, int* counts, int per_row, int per_byte) {
  const Page page = pages[column::row()];
  counts[column::row()] = page.rows * per_row + page.encoded_bytes * per_byte;
}

int main() {
  cudaStream_t encoder = sample::new_stream();
  cudaStream_t counter = sample::new_stream();
  Page* pages = sample::upload(std::vector(column::rows, Page{7, 0}));
  int* counts = column::zeroed();

  encode<<<column::blocks, column::threads, 0, encoder>>>(pages);
  count_rows<<<column::blocks, column::threads, 0, counter>>>(pages, counts, 1, 0);
  const bool right = column::holds(counts, counter, 7, 0);
  return sample::report(right && sample::download(pages, 1, encoder)[0].encoded_bytes == 1);
}
