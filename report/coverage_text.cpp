#include "report/coverage_text.h"

#include "base/units.h"
#include "diagnose/describe.h"

namespace culprit {
namespace {

using State = Coverage::State;

void append(std::string& list, std::string_view item) {
  list += std::format("{}{}", list.empty() ? "" : ", ", item);
}

std::string list_of(const std::vector<CheckClass>& checks) {
  std::string list;
  for (const CheckClass check : checks) append(list, name_of(check));
  return list;
}

}  // namespace

std::string blind_spot_text(const BlindSpot& spot) {
  const std::string launches = counted(spot.count, "launch", "launches");
  switch (spot.kind) {
    case BlindSpot::Kind::before_snapshot: return "what preceded the snapshot";
    case BlindSpot::Kind::outside_only: return "what --only leaves out";
    case BlindSpot::Kind::skipped: return std::format("what --skip '{}' leaves out", spot.name);
    case BlindSpot::Kind::pool: return "the blocks of " + counted(spot.count, "pool", "pools");
    case BlindSpot::Kind::unknown_pool:
      return std::format("the blocks of {} (an unknown release)", spot.name);
    case BlindSpot::Kind::private_pool: return "the blocks of private pools, outside graphs";
    case BlindSpot::Kind::hidden_accesses: return "the exact accesses of " + launches;
    case BlindSpot::Kind::chained_launches: return "what precedes the dependency wait in " + launches;
    case BlindSpot::Kind::global_memory_races: return "races between the threads of " + launches;
    case BlindSpot::Kind::races_among_atomics:
      return "the harm of races in " + counted(spot.count, "kernel", "kernels") +
             " whose atomics may reorder the output";
    case BlindSpot::Kind::sent_unwritten:
      return "what becomes of the unwritten bytes in " +
             counted(spot.count, "buffer that is", "buffers that are") + " sent";
    case BlindSpot::Kind::past_checkpoints: return "what a delayed stream changes past a checkpoint";
    case BlindSpot::Kind::launches_not_jittered: break;
  }
  return "kernel-races in " + counted(spot.count, "repeated launch", "repeated launches");
}

namespace {

std::string pool_note(const BlindSpot& pools) {
  return std::format(
      "allocation #{} {}: races inside were checked, but bounds and lifetimes were not; for those, "
      "name its blocks through NVTX's memory API, or record with LD_PRELOAD if it is that of PyTorch, RMM or "
      "CuPy",
      pools.first,
      pools.count == 1 ? "looks like a pool" : std::format("and {} more look like pools", pools.count - 1));
}

std::string hidden_accesses_note(const Trace& trace, const BlindSpot& launches) {
  return std::format(
      "the probe may have missed accesses of {}, such as {}, made through tensor maps or bulk copies or too "
      "scattered to keep; there, footprints come from the arguments and from comparing memory before and "
      "after",
      counted(launches.count, "launch", "launches"), mention(trace, launches.first));
}

}  // namespace

std::string coverage_text(const Coverage& coverage) {
  std::string rest;
  for (const auto& [state, why] : {std::pair(State::could_not_run, "could not run"),
                                   {State::left_out, "left out"},
                                   {State::not_in_release, "not in this release"}}) {
    if (const auto checks = coverage.those(state); !checks.empty())
      append(rest, std::format("{} ({})", list_of(checks), why));
  }
  // No search finds these, so the class alone would promise too much.
  if (coverage[CheckClass::kernel_races] == State::checked) append(rest, "a missing fence or __syncwarp");
  for (const BlindSpot& spot : coverage.blind_spots) append(rest, blind_spot_text(spot));
  const std::string checked = list_of(coverage.those(State::checked));
  return std::format("checked: {}; not checked: {}", checked.empty() ? "nothing" : checked, rest);
}

void explain_coverage(const Trace& trace, const Coverage& coverage, std::vector<std::string>& doubts,
                      std::vector<std::string>& notes) {
  if (!coverage.without_sanitizer.empty()) {
    const std::string missing = list_of(coverage.those(State::could_not_run));
    const std::string cause = std::format(
        "the Sanitizer API could not be used ({}), so footprints come from the arguments and from comparing "
        "memory "
        "before and after",
        coverage.without_sanitizer);
    if (missing.empty()) {
      notes.push_back(cause);
    } else {
      doubts.push_back(
          std::format("{}, and {} could not be checked; `culprit doctor` says what is missing, and "
                      "`--checks races` accepts it",
                      cause, missing));
    }
  }
  for (const BlindSpot& spot : coverage.blind_spots) {
    if (spot.kind == BlindSpot::Kind::pool) notes.push_back(pool_note(spot));
    if (spot.kind == BlindSpot::Kind::hidden_accesses) notes.push_back(hidden_accesses_note(trace, spot));
  }
}

}  // namespace culprit
