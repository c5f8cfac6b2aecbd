#include "tools/checking.h"

#include <algorithm>

#include "diagnose/names.h"
#include "replay/prove/check.h"
#include "replay/prove/locate.h"
#include "verdict/judge.h"

namespace culprit {

Deadline deadline_for(double budget_seconds) {
  return std::chrono::steady_clock::now() +
         std::chrono::duration_cast<std::chrono::nanoseconds>(std::chrono::duration<double>(budget_seconds));
}

bool is_in_scope(const Trace& trace, Symbolizer& symbols, const Operation& operation,
                 const std::string& only) {
  return only.empty() || symbols.stack_matches(operation, only) || name_matches(trace, operation, only);
}

Ledger check_model(const Model& model, Symbolizer& symbols, const SearchLimits& limits,
                   std::optional<double> timeout_seconds, Deadline deadline) {
  const Trace& trace = model.trace();
  const std::string& only = limits.only;
  std::map<Site, bool> known;
  const auto in_scope = [&](OpId id) {
    const auto [entry, added] = known.try_emplace(site_of(trace[id]));
    if (added) entry->second = is_in_scope(trace, symbols, trace[id], only);
    return entry->second;
  };
  if (model.has_work() && std::ranges::none_of(model.operations(), in_scope, &Operation::id)) {
    return {.operations = trace.operations.size(),
            .doubts = {in_words(
                std::format("--only '{}' matches no kernel, and no function or file in any stack; see "
                            "`culprit show --stacks`",
                            only))}};
  }
  return search_on_gpu(model, timeout_seconds, deadline, [&](const Bench& bench) {
    Ledger ledger = check(bench, {in_scope, limits.checks});
    if (ledger.coverage && !only.empty())
      ledger.coverage->blind_spots.push_back({BlindSpot::Kind::outside_only});
    if (limits.strict) make_strict(ledger);
    locate_accesses(bench, ledger);
    return ledger;
  });
}

std::vector<std::string> notes_on_unused(const Suppressions& suppressions) {
  std::vector<std::string> notes = suppressions.unused();
  for (std::string& place : notes) place = std::format("the suppression at {} matched nothing", place);
  return notes;
}

}  // namespace culprit
