#pragma once

#include "capture_format/memory/timeline.h"
#include "capture_format/trace.h"

namespace culprit {

// Says which GPU a trace's memory and work belong to. Each GPU has one pointer, and null stands for none.
class GpuOwners {
 public:
  // It refers to the trace's contexts.
  explicit GpuOwners(const Trace& trace);

  const Gpu* of(ContextId context) const;
  // Host memory and managed memory are no GPU's.
  const Gpu* of(OpId user, Address address) const;
  const Gpu* of(OpId user, const Region& region) const;
  // The GPUs of its source and destination. A side that has none takes the other's, or else the stream's.
  std::pair<const Gpu*, const Gpu*> of(const Operation& copy, const Transfer& transfer) const;
  // For an allocation, a block, a memset, or anything else that has just one.
  const Gpu* of(const Operation& operation) const;

  const MemoryTimeline& memory() const { return memory_; }

 private:
  std::map<ContextId, const Gpu*> gpus_;
  MemoryTimeline memory_;
};

}  // namespace culprit
