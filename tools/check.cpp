#include <algorithm>

#include "report/suppressions.h"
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
  Report report = check_model(model, output.symbols(), options.only, options.timeout_seconds, deadline);
  suppressions.apply(model.trace(), output.symbols(), report);
  std::ranges::move(suppressions.notes_on_unused(), std::back_inserter(report.notes));
  return output.deliver(report);
}

}  // namespace

void add_check(CommandLine& line) {
  auto [flags, options] = line.add(
      "check", "Measure what each kernel touches, find the bugs, and prove each by replay", check_command);
  add_gpu_flags(flags, options);
  add_search_flags(flags, options);
  add_html_flag(flags, options.html);
}

}  // namespace culprit
