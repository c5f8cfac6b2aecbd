// A query that allocates in twenty places. Nine fail cleanly and nine recover. One goes unchecked, and one
// recovers but leaks on the way.
#include "column.cuh"

using column::bytes;

struct Buffer {
  Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { TRY(cudaFree(values)); }

  int* values = nullptr;
};

bool spill_and_retry(Buffer& buffer) { return TRY(cudaMalloc(&buffer.values, bytes)); }

struct Query {
  bool load_columns() {
    return TRY(cudaMalloc(&columns[0].values, bytes)) &&  //
           TRY(cudaMalloc(&columns[1].values, bytes)) &&  //
           TRY(cudaMalloc(&columns[2].values, bytes)) &&  //
           TRY(cudaMalloc(&columns[3].values, bytes)) &&  //
           TRY(cudaMalloc(&columns[4].values, bytes)) &&  //
           TRY(cudaMalloc(&columns[5].values, bytes)) &&  //
           TRY(cudaMalloc(&columns[6].values, bytes)) &&  //
           TRY(cudaMalloc(&columns[7].values, bytes));
  }

  bool build_tables() {
    return (cudaMalloc(&tables[0].values, bytes) == cudaSuccess || spill_and_retry(tables[0])) &&
           (cudaMalloc(&tables[1].values, bytes) == cudaSuccess || spill_and_retry(tables[1])) &&
           (cudaMalloc(&tables[2].values, bytes) == cudaSuccess || spill_and_retry(tables[2])) &&
           (cudaMalloc(&tables[3].values, bytes) == cudaSuccess || spill_and_retry(tables[3])) &&
           (cudaMalloc(&tables[4].values, bytes) == cudaSuccess || spill_and_retry(tables[4])) &&
           (cudaMalloc(&tables[5].values, bytes) == cudaSuccess || spill_and_retry(tables[5])) &&
           (cudaMalloc(&tables[6].values, bytes) == cudaSuccess || spill_and_retry(tables[6])) &&
           (cudaMalloc(&tables[7].values, bytes) == cudaSuccess || spill_and_retry(tables[7])) &&
           (cudaMalloc(&tables[8].values, bytes) == cudaSuccess || spill_and_retry(tables[8]));
  }

  static bool sort_rows() {
    int* keys = nullptr;
    int* scratch = nullptr;
    if (!TRY(cudaMalloc(&keys, bytes))) return false;
    // With no scratch space the rows stay unsorted, which is only slower. The keys are forgotten.
    if (cudaMalloc(&scratch, bytes) != cudaSuccess) return true;
    return TRY(cudaFree(scratch)) && TRY(cudaFree(keys));
  }

  bool write_result() {
    cudaMalloc(&result.values, bytes);
    fill<<<column::blocks, column::threads>>>(result.values, 1);
    return TRY(cudaDeviceSynchronize()) && column::holds(result.values, nullptr, 1);
  }

  Buffer columns[8];
  Buffer tables[9];
  Buffer result;
};

int main() {
  Query query;
  return sample::report(query.load_columns() && query.build_tables() && Query::sort_rows() &&
                        query.write_result());
}
