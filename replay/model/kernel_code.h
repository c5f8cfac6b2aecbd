#pragma once

#include <map>
#include <set>
#include <vector>

#include "capture_format/cubin.h"
#include "replay/model/model.h"

namespace culprit {

// For each kernel that the replay launches: itself, then every function that it may call.
std::map<KernelId, std::vector<CubinFunction>> code_of_launched_kernels(const Model& model);

// The launched kernels that may allocate from the device heap, or free to it. Only a new process has that
// heap empty again.
std::set<KernelId> kernels_using_heap(const Model& model);
inline bool uses_device_heap(const Model& model) { return !kernels_using_heap(model).empty(); }

}  // namespace culprit
