#include <algorithm>

#include "diagnose/identity.h"
#include "tools/checking.h"
#include "tools/commands.h"
#include "tools/output.h"

namespace culprit {
namespace {

struct CheckOptions : GpuOptions, SearchLimits {};

int check_command(const CheckOptions& options) {
  const Deadline deadline = deadline_for(options.budget_seconds);
  Suppressions suppressions(options.suppress);
  const Model model(read_trace(options.trace));
  Output output(model.trace(), options);
  Ledger ledger = check_model(model, output.symbols(), options, options.timeout_seconds, deadline);
  suppressions.apply(matchers_for(model.trace(), output.symbols()), ledger);
  std::ranges::transform(notes_on_unused(suppressions), std::back_inserter(ledger.notes), in_words);
  return output.deliver(ledger);
}

}  // namespace

void add_check(CommandLine& line) {
  auto [flags, options] = line.add(
      "check", "Measure what each kernel touches, find the bugs, and prove each by replay", check_command);
  flags.example("culprit-hunt-1 --checks races,bounds --budget 5m");
  add_gpu_flags(flags, options);
  add_search_flags(flags, options);
  add_html_flag(flags, options.html);
}

}  // namespace culprit
