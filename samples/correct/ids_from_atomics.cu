// Atomics give each row an id, in an order that differs from run to run. The host reads the ids, and sends a
// table that fits those alone. A replay with other ids would index far outside the result.
#include "column.cuh"

// The clock stirs the order in which warps arrive.
__global__ void number_rows(int* next_id, int* ids) {
  __nanosleep(static_cast<unsigned>(clock64() * 2654435761U % 20000));
  ids[column::row()] = atomicAdd(next_id, 1);
}

__global__ void place_rows(const int* ids, const int* row_of_id, int* placed) {
  const int64_t misfit = row_of_id[ids[column::row()]] - column::row();
  placed[column::row() + misfit * (int64_t{1} << 34)] = column::row();
}

int main() {
  cudaStream_t stream = sample::new_stream();
  int* ids = column::zeroed();
  int* row_of_id = column::zeroed();
  int* placed = column::zeroed();
  number_rows<<<column::blocks, column::threads, 0, stream>>>(sample::zeroed_array<int>(1), ids);

  std::vector<int> table(column::rows);
  for (int row = 0; const int id : sample::download(ids, column::rows, stream)) table[id] = row++;
  CHECK(cudaMemcpyAsync(row_of_id, table.data(), column::bytes, cudaMemcpyHostToDevice, stream));
  place_rows<<<column::blocks, column::threads, 0, stream>>>(ids, row_of_id, placed);
  return sample::report(column::holds(placed, stream, 0));
}
