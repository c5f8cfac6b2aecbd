#pragma once

#include "capture_format/memory/allocations.h"
#include "capture_format/order/precedence.h"

namespace culprit {

// A kernel's argument that points where it should not.
struct BadPointer {
  // The most suspect first.
  enum class Kind { freed, freed_in_flight, unknown, none };
  Kind kind = Kind::none;
  std::string text;
};

// Looks at the arguments of launches, and of graph launches, that were in flight at a fault.
class PointerCheck {
 public:
  PointerCheck(const Trace& trace, const Precedence& precedence, Tick fault);

  // Takes operations in the order of issue.
  BadPointer worst_of(OpId operation);

 private:
  BadPointer check_launch(const Operation& launch);
  BadPointer check_word(const Operation& launch, Address word, bool whole_parameter) const;
  BadPointer check_unknown(Address word, bool whole_parameter) const;

  const Trace& trace_;
  const Precedence& precedence_;
  // As each launch was issued, and at the fault.
  AllocationMap memory_;
  AllocationMap final_memory_;
  size_t applied_ = 0;
  std::vector<Range> globals_;
};

}  // namespace culprit
