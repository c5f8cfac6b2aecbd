#include <algorithm>

#include "diagnose/describe.h"
#include "replay/model/schedule.h"
#include "replay/prove/pairs.h"
#include "replay/prove/provers.h"
#include "replay/prove/suspect_text.h"

namespace culprit {
namespace {

// Not a number as a float, and -1 or a wild index as an integer.
constexpr uint8_t poison = 0xff;

struct Pair {
  OpId first;
  OpId second;
};

Pair pair_of(const Suspect& suspect) {
  return suspect.kind == FindingKind::use_after_free ? Pair{suspect.operation, suspect.other}
                                                     : Pair{suspect.other, suspect.operation};
}

Plan flip_plan(const Investigation& investigation, const Suspect& suspect) {
  const auto [first, second] = pair_of(suspect);
  const Trace& trace = investigation.model().trace();
  Plan plan = investigation.base();
  plan.waits.push_back({first, second});
  if (trace[suspect.other].is<Alloc, Free>()) {
    plan.overwrites.push_back({suspect.other, {trace[suspect.allocation].as<Alloc>()->range}, poison});
  }
  return plan;
}

// Says why a flip that changes the outcome is still no evidence, in the report. False if it is evidence.
bool set_aside(Investigation& investigation, const Suspect& suspect, const Proof& proof) {
  const auto [first, second] = pair_of(suspect);
  const Model& model = investigation.model();
  const Trace& trace = model.trace();
  Control& control = investigation.control();
  const Measurement* measured = control.measurement_if_possible();
  const Footprints* footprints = measured != nullptr ? &measured->footprints : nullptr;
  const std::string flip = std::format("{} before {} {} {}", mention(trace, second), mention(trace, first),
                                       proof.mends ? "avoids" : "gives", proof.symptom);
  const auto because = [&](const std::string& reason, bool is_doubt) {
    investigation.set_aside(describe_suspect(model, suspect, 1), flip + reason, is_doubt);
    return true;
  };

  const Overlap overlap = overlap_of(model, footprints, first, second);
  if (overlap == Overlap::only_atomics) {
    return because(", but they share only atomic updates, and the live host would adapt to their order",
                   false);
  }
  if (overlap == Overlap::maybe_atomics && !proof.error) {
    return because("; that is a race unless both update the memory atomically, which could not be measured",
                   true);
  }
  // If the program itself ran the pair the other way round, nothing in it orders them.
  if (!control.is_sound() || model.is_recorded_fault(proof.failing.fault, proof.failing.running)) {
    return false;
  }
  const OpId signal = possible_signal(model, footprints, first, second);
  return signal &&
         because(std::format(", but the host may order them by polling the pinned memory that {} writes",
                             mention(trace, signal)),
                 false);
}

// The pair conflicts, and flipping it changes a readback every time, but atomics upstream might do that too.
bool casts_doubt(Investigation& investigation, const Suspect& suspect) {
  if (std::ranges::none_of(investigation.control().measurement().analysis.readbacks, &Taint::may_vary)) {
    return false;
  }
  const auto proof = investigation.prove(flip_plan(investigation, suspect), Trust::steady);
  if (!proof) return false;
  if (set_aside(investigation, suspect, *proof)) return true;
  Finding finding = describe_suspect(investigation.model(), suspect, 1);
  std::string why = std::format(
      "{}; #{} before #{} gives {}, but that readback also flows from atomics or traffic between blocks",
      finding.summary, pair_of(suspect).second, pair_of(suspect).first, proof->symptom);
  investigation.set_aside(std::move(finding), std::move(why), true);
  return true;
}

}  // namespace

bool conclude_flip(Investigation& investigation, const Suspect& suspect, uint64_t count, const Proof& proof) {
  const Model& model = investigation.model();
  const auto [first, second] = pair_of(suspect);
  const bool is_evidence = !set_aside(investigation, suspect, proof);
  if (proof.mends) {
    if (!is_evidence) return false;
    // What was issued second must run first.
    Suspect reversed = suspect;
    std::swap(reversed.operation, reversed.other);
    std::swap(reversed.access, reversed.other_access);
    Finding finding = describe_suspect(model, reversed, count);
    finding.facts.push_back(
        proof.fact(std::format("#{} before #{}, as issued", first, second), "the other way round"));
    investigation.add(std::move(finding), proof);
    return false;
  }

  const bool second_can_wait = is_queued(model.trace()[second]);
  const std::vector<Wait> waits =
      second_can_wait ? waits_between_sites(model, first, second) : std::vector<Wait>{};
  const bool settled = second_can_wait && investigation.settle(waits);
  if (!is_evidence) return settled;

  Finding finding = describe_suspect(model, suspect, count);
  finding.facts.push_back(proof.fact(std::format(
      "#{} before #{}{}", second, first, proof.plan.overwrites.empty() ? "" : ", with the memory poisoned")));
  if (count > 1) finding.fix += ", and likewise wherever these lines meet";
  investigation.add(std::move(finding), proof);
  if (settled) investigation.test_fix_later(proof, model.trace()[first].stream, waits.size());
  return settled;
}

bool prove_order(Investigation& investigation, const SuspectGroup& group) {
  const Model& model = investigation.model();
  if (model.trace()[group.instances.front().other].is<Tensor>()) {
    return prove_uninitialized_read(investigation, group);
  }
  bool already_ordered = true;
  for (const Suspect& suspect : group.instances) {
    Plan plan = flip_plan(investigation, suspect);
    if (!schedule(model, plan)) continue;
    already_ordered = false;
    auto proof = investigation.prove(plan);
    if (!proof) {
      // Reading too early is harmless where the write is of zeros, and zeros were there.
      plan.fill = plan.control_fill = poison;
      proof = investigation.prove(plan);
    }
    if (!proof || (proof->mends && suspect.kind != FindingKind::race)) continue;
    conclude_flip(investigation, suspect, group.count, *proof);
    return true;
  }
  const Suspect& suspect = group.instances.front();
  if (const auto [first, second] = pair_of(suspect);
      already_ordered && !schedule(model, {.waits = {{first, second}}})) {
    Finding finding = describe_suspect(model, suspect, group.count);
    std::string why = std::format(
        "{}; a replay cannot run #{} before #{}, because of memory reused or written by the host between "
        "them",
        finding.summary, second, first);
    investigation.set_aside(std::move(finding), std::move(why), true);
  }
  return already_ordered || casts_doubt(investigation, suspect);
}

}  // namespace culprit
