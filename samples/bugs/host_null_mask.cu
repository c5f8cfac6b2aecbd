// After gluten 12357. One column's null mask is still on the host heap when its pointer goes to the
// device in a table of columns. No argument of the kernel that faults is wrong.
#include <array>

#include "column.cuh"

struct ColumnView {
  const int* values;
  const uint32_t* null_mask;  // A set bit marks a valid row.
};

using Table = std::array<ColumnView, 2>;

__global__ void sum_columns(const ColumnView* table, size_t columns, int* sums) {
  const int row = column::row();
  int sum = 0;
  for (size_t i = 0; i < columns; ++i) {
    if ((table[i].null_mask[row / 32] >> (row % 32) & 1) != 0) sum += table[i].values[row];
  }
  sums[row] = sum;
}

const ColumnView* send_table(const Table& table, cudaStream_t stream) {
  auto* on_device = sample::unwritten_array<ColumnView>(table.size());
  CHECK(cudaMemcpyAsync(on_device, table.data(), sizeof(table), cudaMemcpyHostToDevice, stream));
  return on_device;
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  const std::vector<uint32_t> all_valid(column::rows / 32, UINT32_MAX);
  const int* values = sample::upload(column::sequence(1));
  const uint32_t* device_mask = sample::upload(all_valid);
  int* sums = column::zeroed();

  const uint32_t* imported_mask = sample::mended(argc, argv) ? device_mask : all_valid.data();
  const Table table{{{values, device_mask}, {values, imported_mask}}};
  const ColumnView* on_device = send_table(table, stream);
  sum_columns<<<column::blocks, column::threads, 0, stream>>>(on_device, table.size(), sums);

  bool right = TRY(cudaStreamSynchronize(stream)) && column::holds(sums, stream, 2, 2);
  right &= TRY(cudaDeviceSynchronize());
  right &= TRY(cudaFree(sums));
  return sample::report(right);
}
