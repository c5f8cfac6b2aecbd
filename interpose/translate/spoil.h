#pragma once

#include <cuda.h>

namespace culprit {

// CUPTI cannot skip a call, but the driver reads its parameters after the entry callback. With these, it
// either refuses the call or has nothing to do.
template <class Parameters>
void spoil(void* parameters) {
  [[maybe_unused]] Parameters& p = *static_cast<Parameters*>(parameters);
  if constexpr (requires { p.bytesize = 0; }) {
    p.bytesize = 0;
  } else if constexpr (requires { p.ByteCount = 0; }) {
    p.ByteCount = 0;
  } else if constexpr (requires { p.N = 0; }) {
    p.N = 0;
  } else if constexpr (requires { p.Height = 0; }) {
    p.Height = 0;
  } else if constexpr (requires { p.size = 0; }) {
    p.size = 0;
  } else if constexpr (requires { p.count = 0; }) {
    p.count = 0;
  } else if constexpr (requires { p.numOps = 0; }) {
    p.numOps = 0;
  } else if constexpr (requires { p.op = nullptr; }) {
    p.op = nullptr;
  } else if constexpr (requires { p.gridDimX = 0; }) {
    p.gridDimX = 0;
  } else if constexpr (requires { p.config = static_cast<const CUlaunchConfig*>(nullptr); }) {
    static constexpr CUlaunchConfig no_grid{};
    p.config = &no_grid;
  } else if constexpr (requires { p.pCopy = nullptr; }) {
    p.pCopy = nullptr;
  } else if constexpr (requires { p.hGraph = nullptr; }) {
    p.hGraph = nullptr;
  } else if constexpr (requires { p.fn = CUhostFn{}; }) {
    p.fn = [](void*) {};
  } else if constexpr (requires { p.callback = CUstreamCallback{}; }) {
    p.callback = [](CUstream, CUresult, void*) {};
  } else if constexpr (requires { p.addr; }) {
    p.addr = {};
  } else if constexpr (requires { p.dptr; }) {
    p.dptr = {};
  } else if constexpr (requires { p.p = nullptr; }) {
    p.p = nullptr;
  }
}

}  // namespace culprit
