#include "tools/checking.h"

#include <algorithm>

#include "replay/prove/check.h"
#include "replay/prove/locate.h"
#include "tools/scope.h"
#include "verdict/judge.h"

namespace culprit {

Deadline deadline_for(double budget_seconds) {
  return std::chrono::steady_clock::now() +
         std::chrono::duration_cast<std::chrono::nanoseconds>(std::chrono::duration<double>(budget_seconds));
}

Ledger check_model(const Model& model, Symbolizer& symbols, const SearchLimits& limits,
                   std::optional<double> timeout_seconds, Deadline deadline) {
  const Trace& trace = model.trace();
  Scope scope(trace, symbols, limits);
  const auto in_scope = [&](OpId id) { return scope.has_site_of(trace[id]); };
  const auto unchecked = [&](std::string why) {
    return Ledger{.operations = trace.operations.size(), .doubts = {in_words(std::move(why))}};
  };
  if (!scope.skips_that_matched().empty() && !scope.has_work()) return unchecked(nothing_left_by_skip);
  if (model.has_work() && !limits.only.empty() &&
      std::ranges::none_of(model.operations(), in_scope, &Operation::id)) {
    return unchecked(std::format(
        "--only '{}' matches no kernel, and no function or file in any stack; see `culprit show --stacks`",
        limits.only));
  }
  return search_on_gpu(model, timeout_seconds, deadline, [&](const Bench& bench) {
    Ledger ledger = check(bench, {in_scope, limits.checks});
    if (limits.strict) make_strict(ledger);
    scope.mark(ledger);
    locate_accesses(bench, ledger);
    return ledger;
  });
}

}  // namespace culprit
