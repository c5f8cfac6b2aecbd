#include "replay/model/kernel_code.h"

#include <algorithm>

namespace culprit {

std::map<KernelId, std::vector<CubinFunction>> code_of_launched_kernels(const Model& model) {
  const Trace& trace = model.trace();
  std::map<CodeId, CallGraph> graphs;
  std::map<KernelId, std::vector<CubinFunction>> code;
  for (const Operation& operation : model.operations()) {
    const auto* launch = operation.as<Launch>();
    if (launch == nullptr || !operation.succeeded() || code.contains(launch->kernel)) continue;
    const Kernel& kernel = trace.kernels.at(launch->kernel);
    if (!graphs.contains(kernel.code))
      graphs.emplace(kernel.code, trace.blobs.get(trace.code.at(kernel.code).cubin));
    code[kernel.id] = graphs.at(kernel.code).reached_from(kernel.name);
  }
  return code;
}

std::set<KernelId> kernels_using_heap(const Model& model) {
  // `new` comes to the first of these, and __nv_aligned_device_malloc to the second.
  const auto uses_heap = [](const CubinFunction& function) {
    return function.name == "malloc" || function.name == "__cuda_syscall_aligned_malloc" ||
           function.name == "free";
  };
  std::set<KernelId> kernels;
  for (const auto& [kernel, functions] : code_of_launched_kernels(model)) {
    if (std::ranges::any_of(functions, uses_heap)) kernels.insert(kernel);
  }
  return kernels;
}

}  // namespace culprit
