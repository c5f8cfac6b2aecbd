#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.h"
#include "capture_format/ids.h"
#include "capture_format/result.h"
#include "verdict/instruction.h"

namespace culprit {

// Causes come before symptoms, and the more severe first.
enum class FindingKind {
  use_after_free,
  out_of_bounds,
  invalid_pointer,
  race,
  host_buffer_race,
  kernel_race,
  uninitialized_read,
  fault,
  wrong_result,
  program_failed
};
constexpr auto names_of(FindingKind) {
  return names("use-after-free", "out-of-bounds", "invalid-pointer", "race", "host-buffer-race",
               "kernel-race", "uninitialized-read", "fault", "wrong-result", "program-failed");
}

// The part that an operation plays in a finding.
enum class Role {
  // Those that make the finding what it is, and so give it its id.
  first,
  second,
  guilty,
  candidate,
  readback,
  access,
  copy,
  injected,
  delayed,
  victim,
  // Those that only surround it, and that a fix may well move or remove.
  surfaced,
  echo,
  free,
  allocation,
  carrier,
  witness,
  reuse,
  writer,
  neighbour,
};
constexpr auto names_of(Role) {
  return names("first", "second", "guilty", "candidate", "readback", "access", "copy", "injected", "delayed",
               "victim", "surfaced", "echo", "free", "allocation", "carrier", "witness", "reuse", "writer",
               "neighbour");
}
inline bool is_essential(Role role) { return role < Role::surfaced; }

struct Involved {
  Role role{};
  OpId operation;
  std::string remark;
};

struct Fact {
  std::string label;
  std::string text;
  // An operation whose source line belongs beside the text.
  OpId at;
};

// A prover gives a finding its kind, error, count, operations and plan. The report adds the words.
struct Finding {
  FindingKind kind{};
  std::string summary;
  // The CUDA error that it leads to, if any.
  Result error;
  bool reproduced = false;
  // How often the same call sites do this in the trace.
  uint64_t count = 1;
  std::vector<Involved> operations;
  std::vector<Fact> facts;
  std::string fix;
  // The saved plan's path, and a command that shows the finding or narrows it.
  std::string plan;
  std::string command;
  // What makes the access, within the launches among its operations.
  std::vector<Instruction> instructions;
};

// The first operation with that role, if there is one.
OpId with_role(const Finding& finding, Role role);

// Causes before symptoms; among causes, those that fault first.
void sort_by_severity(std::vector<Finding>& findings);

}  // namespace culprit
