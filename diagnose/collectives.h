#pragma once

#include "capture_format/definitions.h"

namespace culprit {

// Such a kernel does not end until the other ranks have launched theirs.
inline bool is_nccl_kernel(const Kernel& kernel) {
  return kernel.name.find("ncclDevKernel") != std::string::npos;
}

}  // namespace culprit
