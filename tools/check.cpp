#include <algorithm>

#include "report/suppressions.h"
#include "tools/checking.h"
#include "tools/output.h"

namespace culprit {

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

}  // namespace culprit
