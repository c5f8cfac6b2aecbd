#include "tools/check.h"

#include <algorithm>

#include "diagnose/names.h"
#include "replay/search/check.h"
#include "tools/report/output.h"
#include "tools/report/suppressions.h"

namespace culprit {

Channel::Deadline deadline_for(const SearchLimits& limits) {
  return std::chrono::steady_clock::now() + std::chrono::duration_cast<std::chrono::nanoseconds>(
                                                std::chrono::duration<double>(limits.budget_seconds));
}

bool is_in_scope(const Trace& trace, Symbolizer& symbols, const Operation& operation,
                 const std::string& only) {
  return only.empty() || symbols.stack_matches(operation, only) || name_matches(trace, operation, only);
}

Report check_model(const Model& model, Symbolizer& symbols, const std::string& only,
                   std::optional<double> timeout_seconds, Channel::Deadline deadline) {
  const Trace& trace = model.trace();
  std::map<Site, bool> known;
  const auto in_scope = [&](OpId id) {
    const auto [entry, added] = known.try_emplace(site_of(trace[id]));
    if (added) entry->second = is_in_scope(trace, symbols, trace[id], only);
    return entry->second;
  };
  if (model.has_work() && std::ranges::none_of(model.operations(), in_scope, &Operation::id)) {
    return {.operations = trace.operations.size(),
            .doubts = {std::format(
                "--only '{}' matches no function or file in any stack; see `culprit show --stacks`", only)}};
  }
  return search_on_gpu(model, timeout_seconds, deadline,
                       [&](const Bench& bench) { return check(bench, in_scope); });
}

int check_command(const CheckOptions& options) {
  const Channel::Deadline deadline = deadline_for(options);
  Suppressions suppressions(options.suppress);
  const Model model(read_trace(options.trace));
  Output output(model.trace(), options);
  Report report = check_model(model, output.symbols(), options.only, options.timeout_seconds, deadline);
  suppressions.apply(model.trace(), output.symbols(), report);
  std::ranges::move(suppressions.notes_on_unused(), std::back_inserter(report.notes));
  return output.deliver(report);
}

}  // namespace culprit
