// A filter appends rows in whatever order they arrive. The host sizes its next allocations from the count
// and from the first row, so a replay with another order no longer fits what was recorded.
#include <algorithm>

#include "column.cuh"

constexpr int step = 7;

__global__ void select_rows(int* selected, int* count) {
  if (column::row() % step == 0) selected[atomicAdd(count, 1)] = column::row();
}

__global__ void mark_first(const int* selected, int* marks) { marks[selected[0]] = 1; }

int main() {
  cudaStream_t stream = sample::new_stream();
  int* selected = sample::unwritten_array<int>(column::rows);
  int* device_count = sample::zeroed_array<int>(1);
  select_rows<<<column::blocks, column::threads, 0, stream>>>(selected, device_count);

  const int count = sample::download(device_count, 1, stream)[0];
  if (count != (column::rows + step - 1) / step) return sample::report(false);
  std::vector<int> rows = sample::download(selected, count, stream);

  int* doubled = sample::unwritten_array<int>(count);
  twice<<<1, count, 0, stream>>>(selected, doubled);
  std::vector<int> doubled_rows = sample::download(doubled, count, stream);

  const int mark_count = rows[0] + 1;
  int* marks = sample::zeroed_array<int>(mark_count);
  mark_first<<<1, 1, 0, stream>>>(selected, marks);
  const bool marked = sample::download(marks, mark_count, stream).back() == 1;

  std::ranges::sort(rows);
  std::ranges::sort(doubled_rows);
  return sample::report(marked && rows == column::sequence(0, step, count) &&
                        doubled_rows == column::sequence(0, 2 * step, count));
}
