// Label propagation reads labels with plain loads while other blocks lower them with atomicMin. How far one
// launch gets depends on timing, but the labels that it converges to do not.
#include "column.cuh"

// Each vertex has an edge to the one this much later, which lies in another block.
constexpr int hop = 600;

__global__ void lower_labels(int* labels, int* changes) {
  const int other = column::row() + hop;
  if (other >= column::rows) return;
  const int mine = labels[column::row()];
  if (mine >= labels[other]) return;
  atomicMin(&labels[other], mine);
  atomicOr(changes, 1);
}

int main() {
  cudaStream_t stream = sample::new_stream();
  std::vector<int> expected = column::sequence(0);
  int* labels = sample::upload(expected);
  int* changes = sample::zeroed_array<int>(1);

  for (int round = 0; round < 20; ++round) {
    CHECK(cudaMemsetAsync(changes, 0, sizeof(int), stream));
    lower_labels<<<column::blocks, column::threads, 0, stream>>>(labels, changes);
    if (sample::download(changes, 1, stream)[0] == 0) break;
  }

  for (int& label : expected) label %= hop;
  return sample::report(sample::download(labels, column::rows, stream) == expected);
}
