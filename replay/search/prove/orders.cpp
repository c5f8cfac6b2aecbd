#include "diagnose/describe.h"
#include "replay/model/schedule.h"
#include "replay/search/pairs.h"
#include "replay/search/prove/provers.h"
#include "replay/search/suspect_text.h"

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

// Says why a flip that changes the outcome is still no evidence, in the report. False if it is evidence.
bool set_aside(Investigation& investigation, Pair pair, const Proof& proof) {
  Control& control = investigation.control();
  // The program itself ran the pair the other way round, so nothing in it orders them.
  if (!control.is_sound() || (proof.error && proof.error == investigation.model().recorded_fault()))
    return false;
  const Model& model = investigation.model();
  const Trace& trace = model.trace();
  const Measurement* measured = control.measurement_if_possible();
  const Footprints* footprints = measured != nullptr ? &measured->footprints : nullptr;
  const std::string flip = std::format("{} before {} gives {}", mention(trace, pair.second),
                                       mention(trace, pair.first), proof.symptom);
  Report& report = investigation.report();

  if (const OpId signal = possible_signal(model, footprints, pair.first, pair.second)) {
    report.notes.push_back(
        std::format("{}, but the host may order them by polling the pinned memory that {} writes", flip,
                    mention(trace, signal)));
    return true;
  }
  const Overlap overlap = overlap_of(model, footprints, pair.first, pair.second);
  if (overlap == Overlap::only_atomics) {
    report.notes.push_back(
        flip + ", but they share only atomic updates, and the live host would adapt to their order");
  } else if (overlap == Overlap::maybe_atomics && !proof.error) {
    report.doubts.push_back(
        flip + "; that is a race unless both update the memory atomically, which could not be measured");
  } else {
    return false;
  }
  return true;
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

}  // namespace

bool conclude_flip(Investigation& investigation, const Suspect& suspect, uint64_t count, const Proof& proof) {
  const Model& model = investigation.model();
  const auto [first, second] = pair_of(suspect);
  if (proof.mends) {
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

  const bool is_evidence = !set_aside(investigation, {first, second}, proof);
  const bool second_can_wait = is_queued(model.trace()[second]);
  const bool settled = second_can_wait && investigation.settle(waits_between_sites(model, first, second));
  if (!is_evidence) return settled;

  Finding finding = describe_suspect(model, suspect, count);
  finding.facts.push_back(proof.fact(std::format(
      "#{} before #{}{}", second, first, proof.plan.overwrites.empty() ? "" : ", with the memory poisoned")));
  if (count > 1) finding.fix += ", and likewise wherever these lines meet";
  investigation.add(std::move(finding), proof);
  if (settled) investigation.test_fix_later(proof, model.trace()[first].stream);
  return settled;
}

bool prove_order(Investigation& investigation, const SuspectGroup& group) {
  bool already_ordered = true;
  for (const Suspect& suspect : group.instances) {
    Plan plan = flip_plan(investigation, suspect);
    if (!schedule(investigation.model(), plan)) continue;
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
  return already_ordered;
}

}  // namespace culprit
