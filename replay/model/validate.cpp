#include "replay/model/validate.h"

#include <algorithm>

#include "base/error.h"
#include "replay/model/gpu_parts.h"
#include "replay/model/schedule.h"

namespace culprit {
namespace {

[[noreturn]] void reject(std::string_view key, std::string_view problem) {
  throw BadInput(std::format("in the plan: {}: {}", key, problem));
}

void require(const Model& model, std::string_view key, OpId id, std::string_view wanted,
             bool (*is_wanted)(const Operation&)) {
  if (!model.runs(id) || !is_wanted(model.trace()[id])) reject(key, std::format("#{} is not {}", id, wanted));
}

void validate_waits(const Model& model, std::string_view key, const std::vector<Wait>& waits) {
  constexpr std::string_view queued = "an operation that the replay queues in a stream";
  for (const Wait wait : waits) {
    require(model, key, wait.operation, queued, is_queued);
    require(model, key, wait.after, queued,
            [](const Operation& after) { return is_queued(after) || after.is<Free>(); });
  }
  if (!waits.empty() && !schedule(model, {.waits = waits})) {
    reject(key, "they ask for an order that the program's own waits rule out");
  }
}

void validate_overwrite(const Model& model, const Overwrite& overwrite) {
  require(model, "overwrites", overwrite.before, "work, an allocation or a free that the replay runs",
          [](const Operation& before) { return is_work(before) || before.is<Alloc, Free, Block>(); });
  const Range range = overwrite.bytes.range;
  const auto holds_it = [&](const Allocation& allocation) {
    return allocation.range.contains(range.begin) && range.end() <= allocation.range.end() &&
           !is_host_memory(allocation.kind);
  };
  // A block may lie across several mappings.
  if (std::ranges::none_of(model.allocations(), holds_it) &&
      std::ranges::none_of(model.memory().blocks().all(), holds_it)) {
    reject("overwrites", std::format("the bytes at {:#x} are not within one device allocation", range.begin));
  }
}

void require_changed_source(const Model& model, std::string_view key, OpId id) {
  const auto& changes = model.host_sources().changes();
  const auto change = changes.lower_bound({id, 0});
  if (change == changes.end() || change->first.first != id) {
    reject(key, std::format("#{} is not a copy whose source changed", id));
  }
}

void require_launch(const Model& model, std::string_view key, OpId id) {
  require(model, key, id, "a launch that the replay runs",
          [](const Operation& launch) { return launch.is<Launch>(); });
}

void validate_experiment(const Model& model, const Experiment& experiment) {
  using enum Experiment::Change;
  constexpr std::string_view key = "experiments";
  constexpr std::string_view work = "work that the replay runs";
  require(model, key, experiment.at, work, is_work);
  if (experiment.is_timing()) require_launch(model, key, experiment.at);
  if (experiment.change == late_source) require_changed_source(model, key, experiment.at);
  if (experiment.takes_bytes()) require(model, key, experiment.other, work, is_work);
}

}  // namespace

void validate(const Model& model, const Plan& plan) {
  const Trace& trace = model.trace();
  if (plan.trace && plan.trace != trace.id) {
    if (const GpuId gpu = gpu_with_id(trace, plan.trace))
      reject("trace", std::format("it is for another GPU of this trace; give --gpu {}", gpu));
    reject("trace", std::format("it belongs to trace {:016x}, and {} is trace {:016x}", plan.trace,
                                trace.path.string(), trace.id));
  }
  if (plan.is<task::Peek>()) reject("peek", "it is for `culprit minimize` alone");
  if (plan.is<task::Provenance>()) reject("provenance", "it is for `culprit check` alone");
  if (plan.is<task::Locate>()) reject("locate", "it is for culprit's own use");
  if (plan.is<task::Measure>() && !plan.as<task::Measure>()->around_waits.empty())
    reject("around_waits", "it is for `culprit check` alone");
  validate_waits(model, "waits", plan.waits);
  validate_waits(model, "control_waits", plan.control.waits);
  for (const Overwrite& overwrite : plan.changes.overwrites) validate_overwrite(model, overwrite);
  for (const OpId id : plan.changes.jitter.launches) require_launch(model, "jitter", id);
  for (const OpId id : plan.changes.late_sources) require_changed_source(model, "late_sources", id);
  if (const auto* experiments = plan.as<task::Experiments>()) {
    for (const Experiment& experiment : *experiments) validate_experiment(model, experiment);
  }
}

}  // namespace culprit
