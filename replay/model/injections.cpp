#include "replay/model/injections.h"

#include <algorithm>

#include "diagnose/names.h"
#include "faults/matcher.h"

namespace culprit {

Injections choose_injections(const Model& model, const Plan& plan) {
  if (plan.inject.empty()) return {};
  std::vector<Rule> rules;
  std::ranges::transform(plan.inject, std::back_inserter(rules), parse_rule);
  Matcher matcher(std::move(rules), plan.seed);

  const Trace& trace = model.trace();
  Injections injections;
  for (const Operation& operation : model.operations()) {
    if (!model.runs(operation.id)) continue;
    auto faults = matcher.match(operation, trace.api_name(operation), [&](const std::string& glob) {
      return name_matches(trace, operation, glob);
    });
    if (!faults.empty()) injections.faults[operation.id] = std::move(faults);
  }
  injections.unused_rules = matcher.unused_rules();
  return injections;
}

}  // namespace culprit
