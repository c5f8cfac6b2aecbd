#pragma once

#include "faults/fault_kernels.h"
#include "replay/engine/address_space.h"
#include "replay/engine/lanes.h"
#include "replay/engine/modules.h"

namespace culprit {

// What lasts from one run to the next. It is the process's whole CUDA state, and goes with the process.
struct Machine {
  // Throws CannotTell if there is no GPU like the recorded one, or AddressesTaken.
  explicit Machine(const Model& model);

  // Stands in for the program's own memory, which it registered.
  Address stand_in_for(Range registered, uint8_t fill);

  CUdevice device;
  AddressSpace memory;
  CUcontext context;
  Modules modules;
  Lanes lanes;
  std::optional<FaultKernels> fault_kernels;

 private:
  std::map<std::pair<Address, uint64_t>, void*> stand_ins_;
};

}  // namespace culprit
