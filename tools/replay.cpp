#include "replay/prove/replay.h"

#include "base/enum_names.h"
#include "base/units.h"
#include "replay/model/injections.h"
#include "replay/prove/locate.h"
#include "replay/prove/sanitize.h"
#include "tools/commands.h"
#include "tools/gpu_command.h"
#include "tools/share/saved_findings.h"

namespace culprit {
namespace {

struct ReplayOptions : GpuOptions {
  bool sync = false;
  std::optional<uint64_t> order;
  std::filesystem::path plan;
  std::optional<uint64_t> finding;
  std::vector<std::string> inject;
  std::optional<uint64_t> memory_cap;
  std::optional<uint64_t> seed;
  std::optional<uint8_t> fill;
  std::string sanitizer;
};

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
    if (options.fill) plan.memory.fill = plan.memory.ignored_byte = *options.fill;
    plan.changes.inject.insert(plan.changes.inject.end(), rules.begin(), rules.end());
    if (!options.sanitizer.empty()) return replay_under_sanitizer(bench, plan, options.sanitizer);
    Ledger ledger = replay(bench, plan);
    locate_accesses(bench, ledger, plan);
    return ledger;
  });
}

}  // namespace

void add_replay(CommandLine& line) {
  auto [flags, options] = line.add("replay", "Run a trace again and compare its readbacks", replay_command);
  flags.example("app.culprit --sync");
  add_gpu_flags(flags, options);
  flags.toggle("--sync", "One operation at a time, in the order of issue", options.sync);
  flags.count("--order", "SEED", "One at a time, in a legal order drawn from the seed", options.order)
      .excludes("--sync");
  flags.text("--plan", "FILE", "Run a saved plan", options.plan).excludes("--sync").excludes("--order");
  flags
      .count("--finding", "N", "Run the plan of this finding inside a packed or minimized trace",
             options.finding, 1)
      .excludes("--sync")
      .excludes("--order")
      .excludes("--plan");
  flags.texts("--inject", "RULE", "Add a fault, as in on=launch,kernel=gather*,do=delay:5ms", options.inject);
  flags.value("--memory-cap", "SIZE", "Refuse allocations beyond this much device memory",
              [&cap = options.memory_cap](const std::string& text) { cap = require_size(text); });
  flags.count("--seed", "S", "Draws the calls that percent= picks, and the bits to flip", options.seed)
      .excludes("--order");
  flags.count<uint8_t>("--fill", "BYTE", "What unwritten memory holds (default: 0)", options.fill);
  flags.text("--sanitizer", "TOOL", "Run the replay under this tool of compute-sanitizer", options.sanitizer)
      .one_of(names("memcheck", "racecheck", "initcheck", "synccheck"));
}

}  // namespace culprit
