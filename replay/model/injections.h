#pragma once

#include "faults/bit_flip.h"
#include "faults/rule.h"
#include "replay/model/model.h"

namespace culprit {

struct Injections {
  std::map<OpId, std::vector<Fault>> faults;
  // These have no effect. The host's answer to an error is not in the trace, so it goes on as if it had not
  // looked.
  std::set<OpId> refused;
  std::multimap<OpId, BitFlip> flips;
  std::vector<std::string> unused_rules;
};

// Rules count calls in the order of issue, so a plan's faults fall on the same operations in any order.
Injections choose_injections(const Model& model, const Plan& plan);

// A trace does not say which runtime call made a driver call. Throws BadInput.
Rule parse_rule_for_replay(std::string_view text);

}  // namespace culprit
