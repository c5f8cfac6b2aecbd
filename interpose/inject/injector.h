#pragma once

#include <map>

#include "diagnose/names.h"
#include "faults/fault_kernels.h"
#include "interpose/call.h"
#include "interpose/call_table.h"
#include "interpose/inject/rulebook.h"

namespace culprit {

// Does to the program's calls what the rules say.
class Injector {
 public:
  explicit Injector(FaultSettings settings) : rules_(std::move(settings)) {}

  // For a call that has been translated. To refuse it, this spoils its parameters.
  void entered(Call& call, const DriverFunction& function, void* parameters);
  // Before the call is recorded, with the driver's own result.
  void returned(Call& call, const DriverFunction& function, Result real);
  // A sticky error spreads only from here, so that none of its echoes can precede it in the trace.
  void recorded(const Call& call);

  // Lowers what the driver says of the GPU's memory to the cap, if there is one. `free` may be null.
  void apply_cap(Recorder& recorder, size_t* free, size_t* total);

  Rulebook& rules() { return rules_; }

 private:
  struct Tools {
    FaultKernels kernels;
    // For faults at calls that have no stream.
    CUstream stream = nullptr;
  };

  // Gives whether there has been a sticky error.
  bool fail_if_dead(Call& call, const DriverFunction& function) const;
  std::vector<Hit> match(Call& call, const DriverFunction& function, CallKind kind);
  const Tools& tools_for(ContextId current);
  // These give whether it could be done.
  bool with_tools(Call& call, const std::function<void(const Tools&)>& use);
  bool run_kernel_first(Call& call, Fault fault);
  void flip_bit(Call& call, uint64_t draw);

  Rulebook rules_;
  // The code of a sticky error, once there has been one.
  std::atomic<Result> dead_;
  std::mutex allocating_;
  // Allocations that the rules let through, and that have not returned yet.
  std::atomic<uint64_t> bytes_on_the_way_ = 0;
  // The rulebook's lock guards this one.
  KernelGlobs kernel_globs_;

  std::mutex loading_;
  std::map<ContextId, Tools> tools_;
};

}  // namespace culprit
