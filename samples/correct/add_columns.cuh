// Adds up columns that a kernel finds in a table of pointers.
#pragma once

#include "column.cuh"

constexpr int column_count = 4;

struct ColumnView {
  int* values;
};

// The sum of these is a sequence from 6 in steps of 4.
inline std::vector<ColumnView> upload_columns() {
  std::vector<ColumnView> columns(column_count);
  for (int index = 0; index < column_count; ++index)
    columns[index].values = sample::upload(column::sequence(index));
  return columns;
}

// The loop stays rolled, so that one instruction loads from every column.
__device__ inline int sum_of_row(const ColumnView* columns) {
  int sum = 0;
#pragma unroll 1
  for (int index = 0; index < column_count; ++index) sum += columns[index].values[column::row()];
  return sum;
}
