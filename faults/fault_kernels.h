#pragma once

#include "driver/driver.h"
#include "faults/rule.h"

namespace culprit {

// The tiny kernels that cause real faults and delays, in the current context.
class FaultKernels {
 public:
  FaultKernels();

  // A drop needs no kernel, and does nothing here.
  void launch(Fault fault, CUstream stream) const;

 private:
  CUfunction wild_store_ = nullptr;
  CUfunction trap_ = nullptr;
  CUfunction delay_ = nullptr;
};

}  // namespace culprit
