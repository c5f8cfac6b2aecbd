#pragma once

#include <functional>
#include <map>

#include "replay/model/plan.h"
#include "replay/probe/device_buffer.h"
#include "replay/probe/watch_list.h"
#include "verdict/instruction.h"

namespace culprit {

// From a recorded address to the one that it has in this process.
using Relocate = std::function<Address(Address)>;

// Where a function's instructions lie on the GPU.
struct LoadedCode {
  std::string name;
  Range pcs;
};

// The queries about this launch, in the form that the patches read.
std::vector<probe::Watch> watches_for(const task::Locate& queries, OpId launch, const Relocate& relocate);

// For each query, the instructions that answer it, with no lines yet. A hit in none of its launch's functions
// is left out.
std::vector<std::vector<Instruction>> answers_from(const task::Locate& queries,
                                                   std::span<const probe::Hit> hits,
                                                   const std::map<OpId, std::vector<LoadedCode>>& code);

// Answers the queries of one pass.
class Locator {
 public:
  explicit Locator(const task::Locate& queries) : queries_(queries) {}

  bool asks_about(OpId launch) const;
  // What the patches need for such a launch, which runs this code.
  probe::WatchList begin_launch(OpId launch, std::vector<LoadedCode> code, const Relocate& relocate,
                                CUstream stream);
  // The GPU must be idle, or have faulted.
  std::vector<std::vector<Instruction>> answers() const;

 private:
  const task::Locate& queries_;
  std::map<OpId, std::vector<LoadedCode>> code_;
  DeviceBuffer keys_{probe::hit_slots * sizeof(uint64_t)};
  DeviceBuffer hits_{probe::hit_slots * sizeof(probe::Hit), DeviceBuffer::Where::pinned};
  std::optional<DeviceBuffer> watches_;
};

}  // namespace culprit
