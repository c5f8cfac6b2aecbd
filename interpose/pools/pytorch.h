#pragma once

#include <atomic>
#include <span>

#include "interpose/pools/pytorch_device.h"
#include "interpose/pools/pytorch_pinned.h"
#include "interpose/stacks/stacks.h"

namespace culprit {

// Finds PyTorch's libraries, whenever they are loaded, and tells its allocators' calls from the program's.
class PyTorch {
 public:
  explicit PyTorch(Recorder& recorder) : device_(recorder), pinned_(recorder) {}

  // Until then it does nothing.
  void start();
  // For each new stack, with the innermost frame first.
  Caller caller_in(std::span<const Located> frames);
  // After a driver call that succeeded is in the trace.
  void recorded(const Operation& operation, Caller caller);
  bool records_blocks_of(Caller caller) const;

  PyTorchDevicePool& device_pool() { return device_; }

 private:
  void find_libraries();

  PyTorchDevicePool device_;
  PyTorchPinnedPool pinned_;
  std::atomic<bool> started_ = false;
  // Never freed.
  std::atomic<const Library*> c10_cuda_ = nullptr;
  std::atomic<const Library*> torch_cuda_ = nullptr;
};

}  // namespace culprit
