#include "replay/prove/sanitize.h"

#include "base/error.h"
#include "base/units.h"
#include "diagnose/explain.h"
#include "replay/model/validate.h"
#include "replay/prove/control.h"

namespace culprit {

Report replay_under_sanitizer(const Bench& bench, const Plan& plan, const std::string& tool) {
  const Model& model = bench.model;
  validate(model, plan);
  if (plan.is_instrumented()) {
    throw BadInput("--sanitizer: this plan patches kernels itself, and so cannot run under another tool");
  }
  Report report = begin_report(model);
  if (!model.has_work()) return report;

  bench.progress("replaying under " + tool);
  auto run = bench.sanitize(plan, {"--tool", tool});
  if (!run) throw CannotTell("found no compute-sanitizer on the PATH, in CUDA_HOME or in /usr/local/cuda");
  const Outcome& outcome = run->outcome;
  for (size_t index = 0; index < outcome.readbacks.size(); ++index) {
    if (outcome.readbacks[index]) {
      ++(outcome.readbacks[index] == model.readbacks()[index].recorded ? report.readbacks.same
                                                                       : report.readbacks.differ);
    }
  }
  report.checked = tool + " reports nothing";

  const std::string check = command_for("check", model.trace());
  const auto errors = errors_in(run->log);
  if (outcome.timed_out || !errors) {
    report.doubts.push_back(tool + " did not finish");
  } else if (*errors != 0) {
    report.doubts.push_back(std::format("{} reports {}; for whether that matters, run {}", tool,
                                        counted(*errors, "problem", "problems"), check));
  } else if (!is_exactly_as_recorded(model, outcome)) {
    report.doubts.push_back(
        std::format("{} reports nothing, but the replay did not match the recording", tool));
  }
  if (tool == "memcheck" || tool == "initcheck") {
    report.notes.push_back(
        std::format("in a replay {} sees whole pages, already filled; for bounds and unwritten bytes, run {}",
                    tool, check));
  }
  report.tool_output = std::move(run->log);
  return report;
}

}  // namespace culprit
