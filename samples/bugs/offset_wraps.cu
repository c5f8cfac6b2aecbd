// A page's offset passes through 16 bits, so a high page of one cache lands in another cache below it.
// It passes, because the page is stored and loaded at the same wrong place, which its owner has not yet used.
#include <utility>

#include "column.cuh"

constexpr int page_rows = column::threads;
constexpr int cache_rows = 160 * page_rows;

__device__ int offset_of(int page, bool keep_32_bits) {
  const int offset = page * page_rows + static_cast<int>(threadIdx.x);
  return keep_32_bits ? offset : static_cast<int16_t>(offset);
}

__global__ void store_page(int* cache, const int* pages, const int* values, bool keep_32_bits) {
  cache[offset_of(pages[blockIdx.x], keep_32_bits)] = values[column::row()];
}

__global__ void load_page(const int* cache, const int* pages, int* found, bool keep_32_bits) {
  found[column::row()] = cache[offset_of(pages[blockIdx.x], keep_32_bits)];
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  int* other_cache = sample::zeroed_array<int>(cache_rows);
  int* cache = sample::zeroed_array<int>(cache_rows);
  if (cache < other_cache) std::swap(cache, other_cache);
  // Of pages 0, 9, 18 and so on, only the last is high enough to wrap.
  const int* pages = sample::upload(column::sequence(0, 9, column::blocks));
  const int* values = sample::upload(column::sequence(1));
  int* found = column::zeroed();

  const bool mended = sample::mended(argc, argv);
  store_page<<<column::blocks, column::threads, 0, stream>>>(cache, pages, values, mended);
  load_page<<<column::blocks, column::threads, 0, stream>>>(cache, pages, found, mended);

  // Otherwise the page might land in no allocation at all.
  const bool touching = cache == other_cache + cache_rows;
  if (!touching) std::puts("the caches are not neighbours");
  return sample::report(column::holds(found, stream, 1) && touching);
}
