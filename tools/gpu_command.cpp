#include "tools/gpu_command.h"

#include "capture_format/error.h"
#include "replay/engine/worker_runner.h"
#include "tools/install_paths.h"
#include "tools/report/output.h"
#include "tools/report/progress_line.h"

namespace culprit {
namespace {

double default_timeout_seconds(const Model& model) {
  uint64_t nanoseconds = 0;
  for (const Operation& operation : model.operations())
    nanoseconds = std::max(nanoseconds, operation.nanoseconds);
  return std::min(60 + 10 * static_cast<double>(nanoseconds) / 1e9, 1e7);
}

Report search_or_say_why(const GpuOptions& options, const Model& model,
                         const std::function<Report(const Bench&)>& search) {
  try {
    const std::chrono::duration<double> limit(
        options.timeout_seconds.value_or(default_timeout_seconds(model)));
    WorkerRunner runner({private_file("culprit-worker"), options.trace, limit});
    ProgressLine line;
    return search({model, runner, [&](std::string_view text) { line.show(text); }});
  } catch (const CannotTell& reason) {
    return {.operations = model.trace().operations.size(), .doubts = {reason.what()}};
  }
}

}  // namespace

int run_on_gpu(const GpuOptions& options, const std::function<Report(const Bench&)>& search) {
  const Model model(read_trace(options.trace));
  Output output(model.trace(), options);
  return output.deliver(search_or_say_why(options, model, search));
}

}  // namespace culprit
