#pragma once

#include "driver/driver.h"
#include "faults/rule.h"

namespace culprit {

// The tiny kernels that cause real faults and delays, in the current context.
class FaultKernels {
 public:
  FaultKernels();

  // Does nothing for a fault that runs no kernel first.
  void launch(Fault fault, CUstream stream) const;
  void flip(Address byte, uint8_t mask, CUstream stream) const;

 private:
  CUfunction wild_store_ = nullptr;
  CUfunction trap_ = nullptr;
  CUfunction assert_ = nullptr;
  CUfunction delay_ = nullptr;
  CUfunction flip_ = nullptr;
};

}  // namespace culprit
