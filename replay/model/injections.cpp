#include "replay/model/injections.h"

#include <algorithm>

#include "base/error.h"
#include "diagnose/names.h"
#include "faults/matcher.h"
#include "faults/sites.h"

namespace culprit {
namespace {

class Chooser {
 public:
  Chooser(const Model& model, Matcher matcher)
      : trace_(model.trace()), allocations_(model.memory().allocations()), matcher_(std::move(matcher)) {}

  void take(const Operation& operation) {
    const auto* graph = operation.as<GraphLaunch>();
    if (injections_.refused.contains(operation.in_graph)) {
      injections_.refused.insert(operation.id);
    } else if (graph == nullptr || !graph->ends) {
      match(operation);
    }
    if (!injections_.refused.contains(operation.id)) follow_memory(operation);
  }

  Injections finish() && {
    injections_.unused_rules = matcher_.unused_rules();
    return std::move(injections_);
  }

 private:
  void match(const Operation& operation) {
    const Subject subject{
        .call = operation,
        .driver = {trace_.api_name(operation)},
        .device_bytes_in_use = device_bytes_,
        .site = [&] { return site_key(trace_, operation); },
        .kernel_matches = [&](const std::string& glob) { return name_matches(trace_, operation, glob); }};
    for (const Hit& hit : matcher_.match(subject)) {
      const Fault fault = hit.fault;
      injections_.faults[operation.id].push_back(fault);
      if (fault.kind == Fault::Kind::drop ||
          (fault.changes_result() && (can_be_refused(subject.kind) || operation.is<GraphLaunch>()))) {
        injections_.refused.insert(operation.id);
      }
      if (fault.kind != Fault::Kind::bit_flip) continue;
      const auto flip = choose_bit(operation, fault.draw,
                                   [&](Address address) { return live_at(operation, address) != nullptr; });
      if (flip) injections_.flips.emplace(operation.id, *flip);
    }
  }

  // The trace has the allocations that this replay refuses, and so never makes.
  const Allocation* live_at(const Operation& user, Address address) const {
    const Allocation* allocation = allocations_.before(user.id).live_at(address);
    return allocation != nullptr && !injections_.refused.contains(allocation->made_by) ? allocation : nullptr;
  }

  void follow_memory(const Operation& operation) {
    if (const auto* alloc = operation.as<Alloc>(); alloc != nullptr && is_device_memory(alloc->kind)) {
      device_bytes_ += alloc->range.size;
    } else if (const auto* free = operation.as<Free>()) {
      const Allocation* freed = live_at(operation, free->address);
      if (freed != nullptr && is_device_memory(freed->kind)) device_bytes_ -= freed->range.size;
    }
  }

  const Trace& trace_;
  const Tenants& allocations_;
  Matcher matcher_;
  uint64_t device_bytes_ = 0;
  Injections injections_;
};

}  // namespace

Injections choose_injections(const Model& model, const Plan& plan) {
  if (plan.changes.inject.empty()) return {};
  std::vector<Rule> rules;
  std::ranges::transform(plan.changes.inject, std::back_inserter(rules), parse_rule_for_replay);
  Chooser chooser(model, Matcher(std::move(rules), plan.seed));
  for (const Operation& operation : model.operations()) {
    if (model.runs(operation.id)) chooser.take(operation);
  }
  return std::move(chooser).finish();
}

Rule parse_rule_for_replay(std::string_view text) {
  Rule rule = parse_rule(text);
  if (rule.names_runtime_call()) {
    throw BadInput(
        std::format("in the rule \"{}\": on: '{}' is a runtime call, and a trace has only driver calls; give "
                    "a kind such as "
                    "copy, or the driver call that `culprit show` lists",
                    rule.text, std::get<std::string>(rule.on)));
  }
  return rule;
}

}  // namespace culprit
