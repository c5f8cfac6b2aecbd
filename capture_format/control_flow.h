#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "capture_format/machine_instruction.h"

// Where a thread can go in a kernel's machine code, for sm_90 to sm_120. Instructions are named by their
// index.

namespace culprit {

// The way that every thread of a launch takes from the kernel's entry, unless it exits. It goes through a
// branch that tests whether an argument is zero, and ends at the first that it cannot decide.
struct CommonPath {
  // Some may have a predicate that turns them off.
  std::vector<size_t> instructions;
  // Where threads go on. SIZE_MAX if all have exited.
  size_t next = 0;
  auto operator<=>(const CommonPath&) const = default;
};
CommonPath common_path(Bytes code, Bytes arguments, uint32_t compute_capability);

// Whether it has no predicate.
bool always_runs(MachineInstruction instruction);

// A function in the kernel's own section may return to any of its callers. A call to another section is one
// step.
class ControlFlowGraph {
 public:
  explicit ControlFlowGraph(Bytes code);

  // False if the code jumps to an address in a register, as a switch may. The graph then lacks those edges.
  bool is_complete() const { return is_complete_; }
  // These mark each instruction that is, or can follow or precede, one of the given ones.
  std::vector<bool> reached_from(std::vector<size_t> instructions) const;
  std::vector<bool> leading_to(std::vector<size_t> instructions) const;

 private:
  void add_edge(size_t from, size_t to);

  std::vector<std::vector<size_t>> successors_;
  std::vector<std::vector<size_t>> predecessors_;
  bool is_complete_ = true;
};

}  // namespace culprit
