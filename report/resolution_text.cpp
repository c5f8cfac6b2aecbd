#include "report/resolution_text.h"

#include "base/overloaded.h"
#include "base/units.h"
#include "diagnose/describe.h"
#include "diagnose/explain.h"

namespace culprit {
namespace {

std::string warps_delayed(uint64_t nanoseconds) {
  return std::format("warps delayed by up to {} us", nanoseconds / 1000);
}

constexpr const char* freed_bytes = "with poison in the freed bytes";

// What the experiment did to a suspect of this kind.
std::string change_text(const Finding& finding, const proof::Local& local) {
  const FindingKind kind = finding.kind;
  const Effect& effect = local.effect;
  if (effect.witness)
    return effect.reach == Reach::not_atomic ? "with the two held back"
                                             : "with the two in one order and then the other";
  if (effect.nanoseconds != 0) return "with " + warps_delayed(effect.nanoseconds);
  if (with_role(finding, Role::victim) && !local.poisoned) return "with those bytes as their owner left them";
  if (kind == FindingKind::race) return "with the bytes of the other order";
  if (kind == FindingKind::host_buffer_race && with_role(finding, Role::free)) return freed_bytes;
  if (kind == FindingKind::host_buffer_race)
    return local.poisoned ? "with poison in the bytes that changed" : "with the later bytes";
  return kind == FindingKind::wrong_result ? "under the plan's change" : "with poison in those bytes";
}

std::string effect_text(const Trace& trace, const Effect& effect) {
  const std::string at = effect.at ? mention(trace, effect.at) : "an operation";
  const std::string changed = format_size(effect.bytes) + " of output change";
  switch (effect.reach) {
    case Reach::same_bytes: return "the bytes are the same either way";
    case Reach::same_output: return "the change leaves its output the same";
    case Reach::overwritten: return changed + ", and are overwritten unread";
    case Reach::unused: return changed + ", and no later result does";
    case Reach::deferred:
    case Reach::not_run: return "the experiment could not be carried through";
    case Reach::timed_out: return "the experiment did not finish in time";
    case Reach::disturbed:
      return "running the operation again changes a later result, so an experiment shows nothing";
    case Reach::too_large: return "too much memory changes at " + at + " to follow";
    case Reach::noise: return "the change is lost among results that vary from run to run";
    case Reach::reordered:
      return effect.witness ? "its atomics may rightly reorder its output, which would hide any harm"
                            : "the output changes, as atomics may rightly make it";
    case Reach::varies: return "the output changes, but it also varies by itself";
    case Reach::never_read: return changed + ", and nothing in the trace reads them";
    case Reach::spreads:
      return std::format("{}, and so does one reader's after another, up to {} and beyond", changed, at);
    case Reach::not_atomic:
      return "they are at their atomics at once, and one is atomic only within its block";
    case Reach::host_memory:
      return std::format("{}, and reach memory that the host reads, at {}", changed, at);
    case Reach::readback: return std::format("{}, and reach the readback at #{}", changed, effect.at);
    case Reach::fault: break;
  }
  return std::format("{} meets {}", at, error_name(effect.error));
}

std::string against_control(std::string_view change, const Symptom& symptom, std::string_view control) {
  return std::format("{0}: {1} in {2} of {2} replays; {3}: 0 of {2}", change, symptom_text(symptom), repeats,
                     control);
}

std::string flip_text(const proof::Flip& flip, Finding& finding) {
  if (flip.mends) {
    return against_control(std::format("#{} before #{}, as issued", flip.first, flip.second), flip.symptom,
                           "the other way round");
  }
  if (finding.count > 1) finding.fix += ", and likewise wherever these lines meet";
  if (const auto& test = flip.fix_test) {
    finding.fix += std::format(" (with that wait{}: {} of {}{})",
                               test->with_other_fixes ? ", and those of the other pairs" : "", test->failures,
                               repeats, test->failures == 0 ? "" : ", so more is missing");
  }
  return against_control(std::format("#{} before #{}{}", flip.second, flip.first,
                                     flip.poisoned ? ", with the memory poisoned" : ""),
                         flip.symptom, "in the order of issue");
}

std::string probe_text(const proof::Probe& probe) {
  if (probe.sightings == 0) return "the probe saw that access when the footprints were measured";
  const std::string without = probe.fault ? std::format("{0} in {1} of {1}", error_name(probe.fault), repeats)
                                          : std::format("a fault in 0 of {}", repeats);
  return std::format("the probe saw that access in {0} of {0} replays; without the probe: {1}{2}",
                     probe.sightings, without,
                     probe.fault_elsewhere ? std::format(", at #{}", probe.fault_elsewhere) : "");
}

}  // namespace

std::string symptom_text(const Symptom& symptom) {
  return symptom.error || !symptom.readback ? error_name(symptom.error)
                                            : std::format("a different readback at #{}", symptom.readback);
}

void describe_proof(const Trace& trace, const Proved& proved, Finding& finding) {
  const Overloaded text_of{
      [](proof::Observed) { return std::string(); },
      [&](const proof::Flip& flip) { return flip_text(flip, finding); },
      [&](const proof::LaterBytes& later) {
        finding.fix += std::format(" (with the buffer left alone: 0 of {})", repeats);
        return against_control(with_role(finding, Role::free) ? freed_bytes : "with the later bytes",
                               later.symptom, "with the bytes as queued");
      },
      [](const proof::Fill& fill) {
        return against_control(std::format("with {:#x} in those bytes", fill.value), fill.symptom,
                               "with zeros");
      },
      [](const proof::Jitter& jitter) {
        return against_control(warps_delayed(jitter.nanoseconds), jitter.symptom, "with no delay");
      },
      [](const proof::Probe& probe) { return probe_text(probe); },
      [&](const proof::Local& local) {
        return std::format("from the same state, {0}: {1}, in {2} of {3}", change_text(finding, local),
                           effect_text(trace, local.effect), local.runs,
                           counted(static_cast<uint64_t>(local.runs), "pass", "passes"));
      },
      [&](proof::InEveryOrder) {
        return std::format("{0} in {1} of {1} replays, one operation at a time in the order of issue",
                           error_name(finding.error), repeats);
      },
      [](proof::AsRecorded) { return std::string("the recording ended with the same error"); },
      [](const proof::Repeated& repeated) {
        return std::format("{} in {} of {}; in the control: 0 of {}", symptom_text(repeated.symptom),
                           repeated.runs, counted(static_cast<uint64_t>(repeated.runs), "replay", "replays"),
                           repeated.controls);
      },
      [&](proof::Strict) {
        finding.command = command_for("check", trace, {"--strict"});
        return std::string("it was seen to happen, and --strict counts that whether or not it does harm");
      }};
  if (std::string text = std::visit(text_of, proved); !text.empty())
    finding.facts.push_back({"proof", std::move(text)});
}

std::string reason_text(const Trace& trace, const Refuted& refuted) {
  switch (refuted.by) {
    case Refuted::By::experiment: return "but " + effect_text(trace, refuted.effect);
    case Refuted::By::flag:
      return std::format(
          "but {} raises a flag in pinned memory between them, and the host orders them by polling it, as "
          "far as can be seen",
          mention(trace, refuted.signal));
    case Refuted::By::only_atomics:
      return "but they share only atomic updates, and the live host would adapt to their order";
    case Refuted::By::on_purpose:
      return "but both touch those bytes only as volatile or atomic, and so race on purpose";
    case Refuted::By::partial_words:
      return "but they only fill out words that are partly written, and poison there neither stands out from "
             "the launch's own noise nor changes a stable readback";
    case Refuted::By::recorded_readbacks: break;
  }
  return "but only where the replay has left the program's path, and not with the results that the host had "
         "read";
}

std::string reason_text(const Trace& trace, const Undecided& undecided) {
  using enum Undecided::Why;
  const auto harm = [&] {
    return undecided.symptom ? "the other order gives " + symptom_text(*undecided.symptom)
                             : effect_text(trace, undecided.effect);
  };
  switch (undecided.why) {
    case experiment: return harm();
    case out_of_time: return "there was no time to try it";
    case no_replay: return "a replay must show whether it matters";
    case behind_fault: return "it was not tried, since the replay faults in any case";
    case behind_finding: return "it was not tried apart from another suspect, which has the same fix";
    case proved_in_other_test: return "that was shown in another test, which runs the same lines";
    case may_poll:
      return std::format(
          "{}, but the host may order them by polling the pinned memory that {} writes; `hunt --live` can "
          "tell",
          harm(), mention(trace, undecided.signal));
    case maybe_atomics:
      return harm() +
             "; that is a race unless both update the memory atomically, which could not be measured";
    case off_path:
      return "but the replay had left the program's path by then, so the program may never do that";
    case sometimes: return "but that showed in some replays only";
    case writes_unowned: return "no replay showed harm, but the block may by then be another's";
    case racecheck_silent: return harm() + ", but racecheck finds no error in it";
    case no_racecheck: break;
  }
  return harm() + ", and racecheck could not be run to tell";
}

}  // namespace culprit
