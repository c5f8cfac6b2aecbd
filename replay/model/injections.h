#pragma once

#include "faults/rule.h"
#include "replay/model/model.h"

namespace culprit {

struct Injections {
  std::map<OpId, std::vector<Fault>> faults;
  std::vector<std::string> unused_rules;
};

// Rules count calls in the order of issue, so a plan's faults fall on the same operations in any order.
Injections choose_injections(const Model& model, const Plan& plan);

}  // namespace culprit
