// One instruction reads a column that an argument points to, and others that only a table in global memory
// leads to.
#include "add_columns.cuh"

__global__ void add_columns(const ColumnView* columns, int* total) {
  total[column::row()] = sum_of_row(columns);
}

int main() {
  cudaStream_t stream = sample::new_stream();
  const std::vector<ColumnView> columns = upload_columns();
  add_columns<<<column::blocks, column::threads, 0, stream>>>(sample::upload(columns), columns[0].values);
  return sample::report(column::holds(columns[0].values, stream, 6, 4));
}
