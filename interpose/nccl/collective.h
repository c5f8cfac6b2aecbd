#pragma once

#include <string>
#include <vector>

#include "base/range.h"
#include "driver/driver.h"

namespace culprit {

using Communicator = Strong<struct CommunicatorTag, uintptr_t>;

// What the program has asked of NCCL, as far as this rank's memory goes. A send or a receive counts too.
struct Collective {
  const char* name = nullptr;
  Communicator communicator;
  CUdevice device = 0;
  CUstream stream = nullptr;
  // With no other rank or no bytes, NCCL may do it with an ordinary copy, or have nothing to do.
  bool needs_kernel = false;
  // False for a type of element that this release does not know.
  bool is_understood = true;
  std::vector<Range> read;
  std::vector<Range> written;
  bool was_launched = false;
};

}  // namespace culprit
