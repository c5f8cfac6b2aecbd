#include "report/next_steps.h"

#include <array>
#include <string_view>
#include <utility>

namespace culprit {
namespace {

constexpr const char* more_time = "raise `--budget`, or narrow the search with `--only`";
constexpr const char* ask_live =
    "run `culprit hunt --live 20`, which delays the real program and needs no replay";
constexpr const char* on_a_gpu =
    "run `culprit check` on this trace where there is a GPU of the recorded architecture";
constexpr const char* after_gap =
    "record the work that follows by itself, with `--start-at`, or run the program without that feature";
constexpr const char* ask_doctor = "run `culprit doctor`, which says what is missing on this machine";
constexpr const char* find_work =
    "check that the command runs CUDA work in a process that culprit starts, and not through `docker` or "
    "`ssh`; "
    "`culprit doctor` says whether recording works here";

// Such a doubt is an error's message, so there are only its words to go by.
std::string step_for_message(std::string_view message) {
  constexpr std::array<std::pair<std::string_view, const char*>, 8> steps{{
      {"--only", "choose a kernel, function or file that `culprit show --stacks` lists"},
      {"needs a GPU", on_a_gpu},
      {"no GPU work", find_work},
      {"flight mode", "run the job under `culprit hunt`, which records all that a replay needs"},
      {"nothing found explains", "run the program without culprit: if it fails there too, mend that first"},
      {"more memory", "free the GPU of other work, or record a smaller input"},
      {"did not finish in time", "raise `--timeout`"},
      {"has a gap", after_gap},
  }};
  for (const auto& [words, step] : steps) {
    if (message.find(words) != std::string_view::npos) return step;
  }
  return "remove that cause and run this again; if it is unclear, `culprit doctor` checks this machine";
}

}  // namespace

std::string next_step(const Remark& doubt) {
  using enum Remark::Reason;
  switch (doubt.reason) {
    case cut: return after_gap;
    case one_gpu: return "choose each GPU in turn with `--gpu`, or run `culprit check`, which takes them all";
    case no_work: return find_work;
    case out_of_time: return more_time;
    case fault_unexplained:
    case fault_did_not_return:
      return "run `culprit explain` on the trace for what was in flight, and record with `CULPRIT_SYNC=1` to "
             "leave "
             "fewer candidates";
    case fault_ended_the_program: return "mend the fault, and hunt again for what comes after it";
    case unsteady_control:
    case unfaithful:
    case unrecorded_input:
    case erratic:
    case recorded_timing:
    case result_varies:
    case probe_left_the_path:
    case tool_replay_differs: return ask_live;
    case probe_faulted: return "run `culprit replay --sanitizer memcheck` on the trace, to see that access";
    case shared_fill_faulted:
      return "look in that kernel for a read of shared memory that no thread has written";
    case timeouts:
    case replay_timed_out:
    case tool_unfinished:
      return "raise `--timeout`; kernels that wait for each other through memory cannot be replayed";
    case probe_needs_sanitizer: return ask_doctor;
    default: return step_for_message(doubt.detail);
  }
}

std::string next_step(const Undecided& undecided) {
  using enum Undecided::Why;
  switch (undecided.why) {
    case out_of_time: return more_time;
    case no_replay: return on_a_gpu;
    case behind_fault:
    case proved_in_other_test:
    case behind_finding: return "mend that one first and hunt again, or suppress this one with it";
    case may_poll:
    case off_path:
    case sometimes: return ask_live;
    case maybe_atomics:
    case no_racecheck: return ask_doctor;
    case racecheck_silent:
      return "run `culprit replay --sanitizer racecheck` on the trace, and read its warnings too";
    case experiment:
    case writes_unowned: break;
  }
  if (undecided.effect.reach == Reach::noise) return ask_live;
  return "read the lines below: make the fix if they can do harm, and otherwise name the id in `--suppress`";
}

}  // namespace culprit
