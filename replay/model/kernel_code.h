#pragma once

#include <map>
#include <vector>

#include "capture_format/cubin.h"
#include "replay/model/model.h"

namespace culprit {

// For each kernel that the replay launches: itself, then every function that it may call.
std::map<KernelId, std::vector<CubinFunction>> code_of_launched_kernels(const Model& model);

// Whether a launched kernel may allocate from the device heap. Only a new process has that heap empty again.
bool uses_device_heap(const Model& model);

}  // namespace culprit
