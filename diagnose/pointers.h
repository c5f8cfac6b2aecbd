#pragma once

#include "capture_format/memory/timeline.h"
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

  BadPointer worst_of(OpId operation) const;

 private:
  BadPointer check_launch(const Operation& launch) const;
  BadPointer check_word(const Operation& launch, Address word, bool whole_parameter) const;
  BadPointer check_unknown(const Tenants::View& allocations, Address word, bool whole_parameter) const;

  const Trace& trace_;
  const Precedence& precedence_;
  Tick fault_;
  MemoryTimeline memory_;
  std::vector<Range> globals_;
};

}  // namespace culprit
