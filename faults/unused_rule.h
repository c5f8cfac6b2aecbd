#pragma once

#include <format>
#include <string>

#include "faults/rule.h"

namespace culprit {

// What is known of the calls that an unused rule was on. A trace does not say.
enum class Matches { unknown, none, some };

// The note on a rule that was meant to inject, and did not.
inline std::string note_on_unused(const Rule& rule, Matches matches) {
  return std::format("the rule \"{}\" {} nothing{}", rule.text,
                     matches == Matches::none ? "matched" : "injected",
                     matches == Matches::some ? "; see its skip and percent" : "");
}

}  // namespace culprit
