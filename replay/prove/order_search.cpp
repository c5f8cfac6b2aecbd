#include "replay/prove/order_search.h"

#include "replay/prove/pairs.h"
#include "replay/prove/provers.h"
#include "replay/prove/shrink.h"
#include "replay/prove/symptom.h"

namespace culprit {
namespace {

// What the analysis knows of the pair, if it knows it.
SuspectGroup suspect_for(Control& control, const Flip& flip) {
  const Measurement* measured = control.measurement_if_possible();
  for (const SuspectGroup& group :
       measured != nullptr ? std::span(measured->analysis.suspects) : std::span<const SuspectGroup>{}) {
    for (const Suspect& suspect : group.instances) {
      if (suspect.kind == FindingKind::race && suspect.other == flip.first &&
          suspect.operation == flip.second) {
        return {{suspect}, group.count};
      }
    }
  }
  return {{{.kind = FindingKind::race, .operation = flip.second, .other = flip.first}}, 1};
}

}  // namespace

void search_order(Investigation& investigation, uint64_t seed, const std::function<bool(OpId)>& in_scope) {
  const Model& model = investigation.model();
  const size_t findings = investigation.report().findings.size();
  for (bool settled = true; settled && investigation.report().findings.size() == findings;) {
    Plan plan = investigation.base();
    plan.order = Order::seeded;
    plan.seed = seed;
    const Outcome outcome = investigation.run(plan);
    const auto shows = [&](const Outcome& other) { return investigation.shows(plan, other); };
    if (!shows(outcome)) return;

    const auto flip = shrink(investigation.bench(), plan, outcome, shows);
    if (flip && !in_scope(flip->first) && !in_scope(flip->second)) {
      settled = investigation.settle(waits_between_sites(model, flip->first, flip->second));
      continue;
    }
    if (!flip) investigation.note_erratic();
    const auto proof = flip ? investigation.confirm(flip->plan, flip->outcome) : std::nullopt;
    if (!proof) return;
    // A control can be given waits, but not a whole seeded order.
    if (proof->mends && proof->plan.order != Order::sync) return;
    const SuspectGroup group = suspect_for(investigation.control(), *flip);
    settled = conclude_flip(investigation, group.instances.front(), group.count, *proof);
  }
}

void report_fault_in_any_order(Investigation& investigation) {
  const Control& control = investigation.control();
  Finding finding = symptom_of(investigation.model(), control.outcome(), nullptr);
  finding.facts.push_back(
      {"proof", std::format("{} in {} of {} replays, one operation at a time in the order of issue",
                            error_name(finding.error), repeats, repeats)});
  investigation.add(std::move(finding),
                    {.plan = control.plan(), .error = control.outcome().fault, .failing = control.outcome()});
}

}  // namespace culprit
