// The padding in a struct is never written. It reaches the host directly, and by way of kernels that
// copy the structs as bytes and as words, but nothing uses it.
#include "column.cuh"

struct Record {
  char tag;
  int64_t value;
};

__global__ void write_records(Record* records) {
  records[column::row()].tag = 'r';
  records[column::row()].value = column::row();
}

template <typename Unit>
__global__ void copy_records(const Record* from, Record* to) {
  const auto* source = reinterpret_cast<const Unit*>(from + column::row());
  auto* target = reinterpret_cast<Unit*>(to + column::row());
  for (size_t i = 0; i < sizeof(Record) / sizeof(Unit); ++i) target[i] = source[i];
}

bool are_right(const Record* records, cudaStream_t stream) {
  int64_t row = 0;
  for (const Record& record : sample::download(records, column::rows, stream)) {
    if (record.tag != 'r' || record.value != row) return false;
    ++row;
  }
  return true;
}

template <typename Unit>
bool copy_is_right(const Record* records, cudaStream_t stream) {
  auto* copy = sample::unwritten_array<Record>(column::rows);
  copy_records<Unit><<<column::blocks, column::threads, 0, stream>>>(records, copy);
  return are_right(copy, stream);
}

int main() {
  cudaStream_t stream = sample::new_stream();
  auto* records = sample::unwritten_array<Record>(column::rows);
  write_records<<<column::blocks, column::threads, 0, stream>>>(records);
  return sample::report(are_right(records, stream) && copy_is_right<uint8_t>(records, stream) &&
                        copy_is_right<uint32_t>(records, stream));
}
