#include "replay/prove/replay.h"

#include "replay/model/injections.h"
#include "replay/prove/sanitize.h"
#include "tools/gpu_command.h"
#include "tools/share/saved_findings.h"

namespace culprit {

int replay_command(const ReplayOptions& options) {
  const std::optional<Plan> saved =
      options.plan.empty() ? std::nullopt : std::optional(read_plan(options.plan));
  std::vector<std::string> rules;
  rules.reserve(options.inject.size());
  for (const std::string& rule : options.inject) rules.push_back(parse_rule_for_replay(rule).text);
  if (options.memory_cap) rules.push_back(memory_cap_rule(*options.memory_cap).text);

  return run_on_gpu(options, [&](const Bench& bench) {
    Plan plan = saved.value_or(bench.model.plain_plan());
    if (options.finding) {
      const SavedFindings inside = SavedFindings::in(bench.model.trace()).value_or(SavedFindings{});
      plan = inside.at(*options.finding).plan.value_or(plan);
    }
    if (options.sync) plan.order = Order::sync;
    if (options.order) {
      plan.order = Order::seeded;
      plan.seed = *options.order;
    }
    if (options.seed) plan.seed = *options.seed;
    if (options.fill) plan.fill = plan.ignored_byte = static_cast<uint8_t>(*options.fill);
    plan.inject.insert(plan.inject.end(), rules.begin(), rules.end());
    if (options.sanitizer.empty()) return replay(bench, plan);
    return replay_under_sanitizer(bench, plan, options.sanitizer);
  });
}

}  // namespace culprit
