#pragma once

#include <algorithm>
#include <ranges>

#include "verdict/coverage.h"
#include "verdict/resolution.h"
#include "verdict/suspect.h"

namespace culprit {

// All the suspects between the same call sites, or one failure that was seen, and how that ended.
struct Entry {
  Finding finding;
  // The instance that tells most. A symptom has none.
  std::optional<Suspect> suspect;
  Resolution resolution;
  bool suppressed = false;

  template <class Ending>
  const Ending* as() const {
    return std::get_if<Ending>(&resolution);
  }
  bool is_finding() const { return !suppressed && as<Proved>() != nullptr; }
};

// Something besides the suspects that a report must tell. Each reason uses the fields that it names.
struct Remark {
  enum class Reason {
    // `detail` is the whole of it: an error's message, or words from a trace or from the live program.
    quoted,
    // The replay stops `at` an operation, because of `detail`.
    cut,
    snapshot,
    one_gpu,
    no_work,
    out_of_time,
    // `error`.
    fault_unexplained,
    fault_ended_the_program,
    fault_did_not_return,
    unsteady_control,
    // `at`, and `error` unless it is a readback that differs.
    unfaithful,
    probe_faulted,
    shared_fill_faulted,
    unrecorded_input,
    // The readback `at` is unlike the control's, and flows from a finding.
    recording_went_wrong,
    // `count`.
    timeouts,
    erratic,
    varying_readbacks,
    // The symptom is `error`, or else the readback `at`. It came in `count` runs.
    recorded_timing,
    result_varies,
    replay_timed_out,
    probe_needs_sanitizer,
    probe_left_the_path,
    saved_footprints,
    checkpoints_restored,
    no_readback,
    // `detail` is the tool of compute-sanitizer, which reports `count` problems.
    tool_unfinished,
    tool_reports,
    tool_replay_differs,
    tool_sees_pages,
    // `count` operations, the first of them `at`.
    injected,
    ordered_by_luck,
    live_runs_stopped,
  };
  Reason reason{};
  OpId at;
  Result error;
  uint64_t count = 0;
  std::string detail;
};

inline Remark in_words(std::string words) { return {.detail = std::move(words)}; }

struct ReadbackTally {
  uint64_t same = 0;
  uint64_t differ = 0;
  uint64_t unstable = 0;
};

// What a command looked for.
enum class SearchKind {
  // It did not get that far.
  nothing,
  // A fatal error in the trace, and no more.
  fatal_error,
  check,
  orders,
  one_order,
  one_plan,
  one_probe,
  experiments,
  // `Ledger::detail` says what it came to.
  tool,
  live,
  other,
};

// All that one search of one process established. The judge makes the verdict of it, and the report the
// words.
struct Ledger {
  SearchKind search{};
  uint64_t operations = 0;
  ReadbackTally readbacks;
  std::vector<Entry> entries;
  // Only `check` has one.
  std::optional<Coverage> coverage;
  // Reasons why finding nothing does not mean that the program is clean.
  std::vector<Remark> doubts;
  std::vector<Remark> notes;
  std::string detail;
  // What another tool printed about the replay.
  std::string tool_output;
  // Orders of a replay, or seeds of the live program.
  std::optional<uint64_t> runs;
  std::optional<double> replay_seconds;

  Entry& add(Finding finding, Proved proved = proof::Observed{}) {
    return entries.emplace_back(Entry{std::move(finding), std::nullopt, proved});
  }
  auto findings() const {
    return entries | std::views::filter(&Entry::is_finding) | std::views::transform(&Entry::finding);
  }
  bool has_findings() const { return std::ranges::any_of(entries, &Entry::is_finding); }
};

}  // namespace culprit
