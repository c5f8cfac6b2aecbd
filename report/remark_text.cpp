#include "report/remark_text.h"

#include "base/units.h"
#include "diagnose/describe.h"
#include "diagnose/explain.h"
#include "report/resolution_text.h"

namespace culprit {
namespace {

std::string divergence_text(const Trace& trace, SearchKind search, const Remark& remark) {
  const std::string searched =
      search == SearchKind::one_plan ? "" : ", and nothing tried matched the recording";
  if (remark.reason == Remark::Reason::fault_did_not_return) {
    return std::format("the recorded {} did not happen again{}", error_name(remark.error),
                       searched.empty() ? "; try " + command_for("check", trace) : searched);
  }
  const std::string where = remark.at ? mention(trace, remark.at) : "it";
  const std::string what = remark.error
                               ? std::format("met {}, which the program did not", error_name(remark.error))
                               : "first read back other bytes than were recorded";
  return std::format("the replay is not faithful: {} {}{}", where, what, searched);
}

std::string one_gpu_text(const Trace& trace) {
  const GpuPart part = trace.part.value_or(GpuPart{});
  return std::format("the trace has work on {} GPUs, and this is about GPU {} alone", part.gpus, part.gpu);
}

std::string control_text(const Trace& trace, const Remark& remark) {
  using enum Remark::Reason;
  const auto& [reason, at, error, count, detail] = remark;
  switch (reason) {
    case unsteady_control:
      return std::format("the control met {} in some runs only, so no order can be judged against it",
                         error_name(error));
    case shared_fill_faulted:
      return std::format(
          "{} met {} once shared memory held other bytes at each launch, so a kernel may use shared memory "
          "that it has not written",
          at ? mention(trace, at) : "a control", error_name(error));
    case recording_went_wrong:
      return std::format(
          "the bug struck in the recorded run: {} read back other bytes than it does in the order of issue, "
          "and they flow from a finding above",
          mention(trace, at));
    default:
      return "the replay faults by itself, so device memory was restored at each checkpoint; what another "
             "order changes does not travel past one";
  }
}

}  // namespace

std::string remark_text(const Trace& trace, SearchKind search, const Remark& remark) {
  using enum Remark::Reason;
  const auto& [reason, at, error, count, detail] = remark;
  const std::string check = command_for("check", trace);
  switch (reason) {
    case quoted: break;
    case cut: return std::format("only what precedes #{} was checked: {}", at, detail);
    case snapshot: return "the trace starts from a snapshot; what the program did before it was not checked";
    case one_gpu: return one_gpu_text(trace);
    case no_work: return "no GPU work that can be replayed was recorded";
    case out_of_time:
      return "the budget ran out before everything was checked; raise --budget, or narrow it with --only";
    case fault_unexplained:
      return std::format("the recorded {} is not explained; see {}", error_name(error),
                         command_for("explain", trace));
    case fault_ended_the_program:
      return "the program faulted, so what it would have done next was not checked";
    case fault_did_not_return:
    case unfaithful: return divergence_text(trace, search, remark);
    case unsteady_control:
    case shared_fill_faulted:
    case recording_went_wrong:
    case checkpoints_restored: return control_text(trace, remark);
    case probe_faulted:
      return std::format("the instrumented replay met {} at #{}, so nothing after that was measured",
                         error_name(error), at);
    case unrecorded_input:
      return mention(trace, at) +
             " reads pinned memory that the host wrote directly, and those bytes were not recorded";
    case timeouts: return counted(count, "replay", "replays") + " did not finish in time";
    case erratic: return counted(count, "plan", "plans") + " changed the outcome once, but not every time";
    case varying_readbacks:
      return counted(count, "readback", "readbacks") + " may depend on atomics or on traffic between blocks";
    case recorded_timing:
      return std::format("this timing gives {}, which the live program may rule out; try {}",
                         symptom_text({error, at}), check);
    case result_varies:
      return std::format(
          "the result varies from run to run: {} in {} of {} replays, and never in the control",
          symptom_text({error, at}), count, repeats);
    case replay_timed_out:
      return "the replay did not finish in time; its kernels may wait for each other, or --timeout may be "
             "too short";
    case probe_needs_sanitizer: return "the plan needs the Sanitizer API: " + detail;
    case probe_left_the_path: return "the instrumented replay did not follow the recording to its end";
    case saved_footprints: return "the footprints are those saved beside the trace by an earlier check";
    case no_readback: return "the trace has no readback, so only a fault could have shown";
    case tool_unfinished: return detail + " did not finish";
    case tool_reports:
      return std::format("{} reports {}; for whether that matters, run {}", detail,
                         counted(count, "problem", "problems"), check);
    case tool_replay_differs: return detail + " reports nothing, but the replay did not match the recording";
    case tool_sees_pages:
      return std::format(
          "in a replay {} sees whole pages, already filled; for bounds and unwritten bytes, run {}", detail,
          check);
    case injected:
      return std::format("faults at {}, the first at #{}", counted(count, "operation", "operations"), at);
    case ordered_by_luck:
      return std::format(
          "{} ordered only by a query that succeeded at once, the first at {}; that is a race unless the "
          "program would have waited for that answer, which `hunt --live N` can settle",
          counted(count, "conflict is", "conflicts are"), mention(trace, at));
    case live_runs_stopped: return "the live runs stopped at the suppressed finding";
  }
  return detail;
}

}  // namespace culprit
