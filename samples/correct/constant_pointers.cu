// One instruction reads a column that an argument points to, and others that only a table in constant memory
// leads to. The probe sees no load from that table.
#include "add_columns.cuh"

__constant__ ColumnView table[column_count];

__global__ void add_columns(int* total) { total[column::row()] = sum_of_row(table); }

int main() {
  cudaStream_t stream = sample::new_stream();
  const std::vector<ColumnView> columns = upload_columns();
  CHECK(cudaMemcpyToSymbol(table, columns.data(), sizeof table));
  CHECK(cudaDeviceSynchronize());
  add_columns<<<column::blocks, column::threads, 0, stream>>>(columns[0].values);
  return sample::report(column::holds(columns[0].values, stream, 6, 4));
}
