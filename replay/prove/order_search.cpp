#include "replay/prove/order_search.h"

#include "replay/prove/findings.h"
#include "replay/prove/pairs.h"
#include "replay/prove/provers.h"
#include "replay/prove/shrink.h"

namespace culprit {
namespace {

// What the analysis knows of the pair, if it knows it, and how often its call sites meet.
std::pair<Suspect, uint64_t> suspect_for(Control& control, const Flip& flip) {
  const Measurement* measured = control.measurement_if_possible();
  for (const SuspectGroup& group :
       measured != nullptr ? std::span(measured->analysis.suspects) : std::span<const SuspectGroup>{}) {
    for (const Suspect& suspect : group.instances) {
      if (suspect.kind == FindingKind::race && suspect.other == flip.first &&
          suspect.operation == flip.second) {
        return {suspect, group.instances.size()};
      }
    }
  }
  return {{.kind = FindingKind::race, .operation = flip.second, .other = flip.first}, 1};
}

}  // namespace

void search_order(Investigation& investigation, uint64_t seed, const std::function<bool(OpId)>& in_scope) {
  const Model& model = investigation.model();
  const auto count_findings = [&] {
    return std::ranges::count_if(investigation.ledger().entries, &Entry::is_finding);
  };
  const auto findings = count_findings();
  for (bool settled = true; settled && count_findings() == findings;) {
    Plan plan = investigation.base();
    plan.order = Order::seeded;
    plan.seed = seed;
    const Outcome outcome = investigation.run(plan);
    if (!investigation.still_shows(plan, outcome)) return;

    const auto shows = [&](const Outcome& other) { return investigation.shows(plan, other); };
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
    const auto [suspect, count] = suspect_for(investigation.control(), *flip);
    settled = conclude_flip(investigation, suspect, count, *proof);
  }
}

void report_fault_in_any_order(Investigation& investigation) {
  const Control& control = investigation.control();
  investigation.add(
      {symptom_of(control.outcome(), nullptr)},
      {.plan = control.plan(), .symptom = {control.outcome().fault}, .failing = control.outcome()},
      proof::InEveryOrder{});
}

}  // namespace culprit
