#include "diagnose/explain.h"

#include "tools/commands.h"
#include "tools/report/output.h"

namespace culprit {

int explain_command(const TraceOptions& options) {
  const Trace trace = read_trace(options.trace);
  return Output(trace, options).deliver(explain(trace));
}

}  // namespace culprit
