// What the samples that use graphs share.
#pragma once

#include <array>
#include <tuple>
#include <type_traits>

#include "column.cuh"

namespace sample {

inline cudaGraph_t new_graph() {
  cudaGraph_t graph = nullptr;
  CHECK(cudaGraphCreate(&graph, 0));
  return graph;
}

inline void begin_capture(cudaStream_t stream) {
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
}

inline cudaGraph_t end_capture(cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

inline cudaGraphExec_t instantiate(cudaGraph_t graph) {
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, graph));
  return executable;
}

// The parameters of a kernel node with one thread for each row of a column.
template <typename... Parameters>
class KernelCall {
 public:
  explicit KernelCall(void (*kernel)(Parameters...), std::type_identity_t<Parameters>... arguments)
      : arguments_(arguments...) {
    std::apply([this](auto&... argument) { addresses_ = {static_cast<void*>(&argument)...}; }, arguments_);
    parameters_.func = reinterpret_cast<void*>(kernel);
    parameters_.gridDim = dim3(column::blocks);
    parameters_.blockDim = dim3(column::threads);
    parameters_.kernelParams = addresses_.data();
  }
  KernelCall(const KernelCall&) = delete;
  KernelCall& operator=(const KernelCall&) = delete;

  const cudaKernelNodeParams* parameters() const { return &parameters_; }

 private:
  std::tuple<Parameters...> arguments_;
  std::array<void*, sizeof...(Parameters)> addresses_{};
  cudaKernelNodeParams parameters_{};
};

}  // namespace sample
