#pragma once

#include "driver/driver.h"

namespace culprit {

// Fills the shared memory of every multiprocessor. A kernel starts with whatever the last one left there, and
// libraries copy such bytes into their results as the padding of a struct.
class SharedFill {
 public:
  explicit SharedFill(CUdevice device);

  void queue(uint8_t value, CUstream stream) const;

 private:
  CUfunction kernel_ = nullptr;
  int multiprocessors_ = 0;
  int bytes_ = 0;
};

}  // namespace culprit
