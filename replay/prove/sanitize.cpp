#include "replay/prove/sanitize.h"

#include "base/error.h"
#include "replay/model/validate.h"
#include "replay/prove/control.h"

namespace culprit {

Ledger replay_under_sanitizer(const Bench& bench, const Plan& plan, const std::string& tool) {
  const Model& model = bench.model;
  validate(model, plan);
  if (plan.is_instrumented()) {
    throw BadInput("--sanitizer: this plan patches kernels itself, and so cannot run under another tool");
  }
  Ledger ledger = begin_ledger(model, SearchKind::tool);
  if (!model.has_work()) return ledger;

  bench.progress("replaying under " + tool);
  auto run = bench.sanitize(plan, {"--tool", tool});
  if (!run) throw CannotTell("found no compute-sanitizer on the PATH, in CUDA_HOME or in /usr/local/cuda");
  const Outcome& outcome = run->outcome;
  for (size_t index = 0; index < outcome.readbacks.size(); ++index) {
    if (outcome.readbacks[index]) {
      ++(outcome.readbacks[index] == model.readbacks()[index].recorded ? ledger.readbacks.same
                                                                       : ledger.readbacks.differ);
    }
  }
  using enum Remark::Reason;
  ledger.detail = tool;
  const auto errors = errors_in(run->log);
  if (outcome.timed_out || !errors) {
    ledger.doubts.push_back({.reason = tool_unfinished, .detail = tool});
  } else if (*errors != 0) {
    ledger.doubts.push_back({.reason = tool_reports, .count = *errors, .detail = tool});
  } else if (!is_exactly_as_recorded(model, outcome)) {
    ledger.doubts.push_back({.reason = tool_replay_differs, .detail = tool});
  }
  if (tool == "memcheck" || tool == "initcheck")
    ledger.notes.push_back({.reason = tool_sees_pages, .detail = tool});
  ledger.tool_output = std::move(run->log);
  return ledger;
}

}  // namespace culprit
