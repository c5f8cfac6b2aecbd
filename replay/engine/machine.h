#pragma once

#include "faults/fault_kernels.h"
#include "replay/engine/address_space.h"
#include "replay/engine/experiments/gpu_lab.h"
#include "replay/engine/lanes.h"
#include "replay/engine/modules.h"
#include "replay/engine/shared_fill.h"

namespace culprit {

// How a worker is to instrument kernels. That has to be settled before CUDA starts.
struct Instruments {
  // Null where the Sanitizer API is absent or refuses the device; `why_not` then says why.
  const SanitizerApi* sanitizer = nullptr;
  std::string why_not;
};

// What lasts from one run to the next. It is the process's whole CUDA state, and goes with the process.
struct Machine {
  // Throws CannotTell if there is no GPU like the recorded one, AddressesTaken, or SanitizerUnavailable.
  Machine(const Model& model, const std::optional<Instruments>& instruments);

  // Brings memory, variables and streams to the state that every run starts from.
  void reset(const Plan& plan);

  // Where memory that the program registered, and so lay in its own heap, is in this process.
  Address stand_in_for(Address registered) const;

  // Throws CannotTell unless these bytes of this process stand for the program's. The driver would copy to
  // and from any other address too, and a trace can name any.
  void require_own(Range actual) const;

  CUdevice device;
  AddressSpace memory;
  CUcontext context;
  Modules modules;
  Lanes lanes;
  std::vector<WatchedRange> stand_ins;
  // All that stands for the program's memory, joined.
  std::vector<Range> own;
  std::optional<FaultKernels> fault_kernels;
  std::optional<SharedFill> shared_fill;
  // These two are there in an instrumented worker.
  std::optional<Probe> probe;
  std::optional<GpuLab> lab;
};

}  // namespace culprit
