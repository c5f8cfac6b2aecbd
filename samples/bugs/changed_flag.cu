// Label propagation stores "go on" as true or false in one flag, so one block's false can erase another's
// true, and the host's loop stops early. It passes, because the hub has a long list and stores its true last.
#include "column.cuh"

constexpr int vertices = 512;
constexpr int threads = 256;
constexpr int border = 1;
constexpr int hub = 300;
constexpr int chain_first = 400;
constexpr int chain_last = 403;

struct Graph {
  const int* first_edge;
  const int* targets;
  // Only core vertices pass their label on.
  const int* core;
};

__global__ void spread_labels(Graph graph, int* labels, int* again, bool only_true) {
  const int vertex = column::row();
  if (graph.core[vertex] == 0) return;
  const int mine = labels[vertex];
  for (int edge = graph.first_edge[vertex]; edge < graph.first_edge[vertex + 1]; ++edge) {
    const int other = graph.targets[edge];
    if (mine >= labels[other]) continue;
    atomicMin(&labels[other], mine);
    const int spreads = graph.core[other];
    if (spreads != 0 || !only_true) *again = spreads;
  }
}

Graph upload_graph() {
  std::vector<int> first_edge;
  std::vector<int> targets;
  for (int vertex = 0; vertex <= vertices; ++vertex) {
    first_edge.push_back(static_cast<int>(targets.size()));
    if (vertex == 0) targets.push_back(border);
    if (vertex == hub) {
      for (int lower = 100; lower < 164; ++lower) targets.push_back(lower);
      targets.push_back(chain_first);
    }
    if (vertex >= chain_first && vertex < chain_last) targets.push_back(vertex + 1);
  }
  std::vector core(vertices, 1);
  core[border] = 0;
  return {sample::upload(first_edge), sample::upload(targets), sample::upload(core)};
}

int main(int argc, char** argv) {
  cudaStream_t stream = sample::new_stream();
  const Graph graph = upload_graph();
  std::vector<int> expected = column::sequence(0, 1, vertices);
  int* labels = sample::upload(expected);
  int* again = sample::zeroed_array<int>(1);

  for (int round = 0; round < 20; ++round) {
    CHECK(cudaMemsetAsync(again, 0, sizeof(int), stream));
    spread_labels<<<vertices / threads, threads, 0, stream>>>(graph, labels, again,
                                                              sample::mended(argc, argv));
    if (sample::download(again, 1, stream)[0] == 0) break;
  }

  expected[border] = 0;
  for (int vertex = chain_first; vertex <= chain_last; ++vertex) expected[vertex] = hub;
  return sample::report(sample::download(labels, vertices, stream) == expected);
}
