#pragma once

#include <map>
#include <utility>
#include <vector>

#include "capture_format/control_flow.h"
#include "replay/model/kernel_code.h"

// Programmatic dependent launch. A chained launch may start once its predecessor in the stream has triggered
// it (griddepcontrol.launch_dependents), and follows that kernel only from its dependency wait
// (griddepcontrol.wait) on.

namespace culprit {

// What the machine code says of one launch's part in a chain. Where it is not sure, it claims no overlap.
struct Link {
  // Which of its accesses to global memory surely come before any wait.
  enum class Early { none, some, all, unknown };
  Early early = Early::none;
  // For `some`: their instructions' offsets into the kernel, sorted.
  std::vector<uint64_t> early_offsets;

  // Whether the next launch may overtake its writes, and also its reads.
  bool exposes_writes = false;
  bool exposes_reads = false;
  // Whether the next launch may also start while this one's predecessor runs.
  bool triggers_before_wait = false;
  // Whether it has volatile or atomic accesses, through which two kernels can order themselves with no wait.
  bool may_use_flags = false;
};

class Chains {
 public:
  explicit Chains(const Model& model) : model_(model) {}

  // The launches that may still be running when this operation starts, the nearest first.
  std::vector<OpId> overtaken_by(const Operation& operation);
  const Link& link_of(OpId launch);

 private:
  OpId chained_to(OpId launch) const;

  const Model& model_;
  // It is read at the first need, since most traces have no chain.
  std::map<KernelId, std::vector<CubinFunction>> code_;
  std::map<std::pair<KernelId, CommonPath>, Link> links_;
};

}  // namespace culprit
