#include "replay/model/schedule.h"
#include "replay/prove/findings.h"
#include "replay/prove/pairs.h"
#include "replay/prove/passes.h"
#include "replay/prove/provers.h"

namespace culprit {
namespace {

Plan flip_plan(const Investigation& investigation, const Suspect& suspect) {
  const auto [first, second] = pair_of(suspect);
  const Trace& trace = investigation.model().trace();
  Plan plan = investigation.base();
  plan.waits.push_back({first, second});
  if (trace[suspect.other].is<Alloc, Free>()) {
    plan.changes.overwrites.push_back(
        {suspect.other, {trace[suspect.allocation].as<Alloc>()->range}, poisons[0]});
  }
  return plan;
}

// Whether the waits that are settled so far order it, and the program's own do not.
bool is_mended(const Investigation& investigation, const Suspect& suspect) {
  const Pair pair = pair_of(suspect);
  const Model& model = investigation.model();
  if (schedule(model, {.waits = {{pair.first, pair.second}}}))
    return !schedule(model, flip_plan(investigation, suspect));
  // A replay keeps the luck of the recording, so it has no other order for this pair with any waits.
  const auto leads_to = [&](OpId one, OpId other) {
    return one == other || model.guarantees().ordered(one, other);
  };
  return std::ranges::any_of(investigation.base().waits, [&](Wait wait) {
    return leads_to(pair.first, wait.after) && leads_to(wait.operation, pair.second);
  });
}

std::optional<Resolution> excuse_for_atomics(Investigation& investigation, const Suspect& race,
                                             Undecided harm) {
  if (race.kind != FindingKind::race) return std::nullopt;
  const Measurement* measured = investigation.control().measurement_if_possible();
  const Overlap overlap =
      overlap_of(investigation.model(), measured != nullptr ? &measured->footprints : nullptr, race.other,
                 race.operation);
  if (overlap == Overlap::only_atomics) return Refuted{Refuted::By::only_atomics};
  const bool faults =
      harm.symptom ? static_cast<bool>(harm.symptom->error) : harm.effect.reach == Reach::fault;
  if (!faults && investigation.race_on_purpose(race.other, race.operation))
    return Refuted{Refuted::By::on_purpose};
  if (overlap != Overlap::maybe_atomics || faults) return std::nullopt;
  harm.why = Undecided::Why::maybe_atomics;
  return harm;
}

// `harm` says what the other order does.
std::optional<Resolution> excuse_for_harm(Investigation& investigation, const Suspect& suspect,
                                          Undecided harm) {
  if (auto excuse = excuse_for_atomics(investigation, suspect, harm)) return excuse;
  const auto [first, second] = pair_of(suspect);
  const Signal signal = investigation.signal_between(first, second);
  if (!signal.operation) return std::nullopt;
  if (signal.is_flag) return Refuted{.by = Refuted::By::flag, .signal = signal.operation};
  harm.why = Undecided::Why::may_poll;
  harm.signal = signal.operation;
  return harm;
}

// Without one, a whole replay can show only a fault.
bool has_deterministic_readback(Investigation& investigation) {
  return !std::ranges::all_of(investigation.control().measurement().analysis.readbacks, &Taint::may_vary);
}

}  // namespace

std::optional<Resolution> excuse_for(Investigation& investigation, const Suspect& suspect,
                                     const Proof& proof) {
  const Undecided harm{.symptom = proof.symptom};
  // If the program itself ran the pair the other way round, nothing in it orders them.
  if (investigation.control().is_sound() &&
      !investigation.model().is_recorded_fault(proof.failing.fault, proof.failing.running)) {
    return excuse_for_harm(investigation, suspect, harm);
  }
  return excuse_for_atomics(investigation, suspect, harm);
}

size_t settle_pair(Investigation& investigation, const Suspect& suspect) {
  const Model& model = investigation.model();
  const auto [first, second] = pair_of(suspect);
  if (!is_queued(model.trace()[second])) return 0;
  const std::vector<Wait> waits = waits_between_sites(model, first, second);
  return investigation.settle(waits) ? waits.size() : 0;
}

bool conclude_flip(Investigation& investigation, const Suspect& suspect, uint64_t count, const Proof& proof) {
  const Model& model = investigation.model();
  const auto [first, second] = pair_of(suspect);
  const auto excuse = excuse_for(investigation, suspect, proof);
  const size_t waits = proof.mends ? 0 : settle_pair(investigation, suspect);
  if (excuse) {
    investigation.leave(suspect, count, *excuse);
    return waits != 0;
  }

  Suspect told = suspect;
  if (proof.mends) {
    // What was issued second must run first.
    std::swap(told.operation, told.other);
    std::swap(told.access, told.other_access);
  }
  investigation.add(
      entry_for(model.trace(), told, count), proof,
      proof::Flip{first, second, proof.symptom, !proof.plan.changes.overwrites.empty(), proof.mends});
  if (waits != 0) investigation.test_fix_later(proof, model.trace()[first].stream, waits);
  return waits != 0;
}

bool conclude_locally(Investigation& investigation, const Tried& tried, uint64_t count) {
  const Suspect& suspect = tried.suspect;
  const auto leave = [&](const Resolution& resolution) {
    investigation.leave(suspect, count, resolution);
    return false;
  };
  Undecided open{Undecided::Why::experiment, tried.effect};
  if (!is_harmful(tried.effect.reach)) {
    if (tried.writes_unowned) open.why = Undecided::Why::writes_unowned;
    return leave(open);
  }
  if (const auto excuse = excuse_for_harm(investigation, suspect, open)) return leave(*excuse);

  // In a replay that has gone its own way, the two may meet where the program's never did.
  if (!investigation.control().measurement().analysis.is_on_path(suspect.operation)) {
    return leave(Undecided{Undecided::Why::off_path, tried.effect});
  }
  return prove_locally(investigation, entry_for(investigation.model().trace(), suspect, count),
                       tried.experiment, tried.fill) ||
         leave(Undecided{Undecided::Why::sometimes, tried.effect});
}

void prove_order(Investigation& investigation, std::span<const Tried> open, uint64_t count) {
  const Tried* telling = nullptr;
  for (const Tried& tried : open) {
    const Suspect& suspect = tried.suspect;
    if (is_mended(investigation, suspect)) continue;
    if (telling == nullptr) telling = &tried;
    Plan plan = flip_plan(investigation, suspect);
    auto proof = investigation.prove(plan);
    const Reach reach = tried.effect.reach;
    if (!proof && is_harmful(reach) && reach != Reach::fault && !has_deterministic_readback(investigation))
      break;
    if (!proof) {
      // Reading too early is harmless where the write is of zeros, and zeros were there.
      plan.memory.fill = plan.control.fill = poisons[0];
      proof = investigation.prove(plan);
    }
    if (!proof || (proof->mends && suspect.kind != FindingKind::race)) continue;
    conclude_flip(investigation, suspect, count, *proof);
    return;
  }
  if (telling == nullptr) {
    investigation.leave(open.front().suspect, count, Undecided{Undecided::Why::behind_finding});
  } else if (conclude_locally(investigation, *telling, count)) {
    settle_pair(investigation, telling->suspect);
  }
}

}  // namespace culprit
