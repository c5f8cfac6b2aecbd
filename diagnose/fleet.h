#pragma once

#include "capture_format/trace.h"
#include "verdict/finding.h"

// The faults of many processes, side by side.

namespace culprit {

struct FleetFault {
  std::filesystem::path trace;
  std::string host;
  uint64_t unix_nanoseconds = 0;
  Result error;
  bool injected = false;
  std::string gpu;
  bool bad_hardware = false;
  // The guilty kernel, or the candidates.
  std::vector<std::string> suspects;
  bool certain = false;
};

// `finding` is explain's.
FleetFault summarize_fault(const Trace& trace, const Finding& finding);

struct FaultGroup {
  std::string name;
  uint64_t faults = 0;
  // How many GPUs a kernel failed on, or how many kernels on a GPU.
  uint64_t spread = 0;
};

struct FleetSummary {
  // For each fault: among several suspects, the one that most faults share.
  std::vector<std::string> kernels;
  // The largest first.
  std::vector<FaultGroup> by_kernel;
  std::vector<FaultGroup> by_gpu;
  std::string conclusion;
};

// Takes faults in the order of time. Injected ones are left out of the groups.
FleetSummary summarize_fleet(const std::vector<FleetFault>& faults);

}  // namespace culprit
