#include "tools/gpu_command.h"

#include "base/error.h"
#include "base/install_paths.h"
#include "base/progress_line.h"
#include "capture_format/file/compact.h"
#include "replay/engine/worker_runner.h"
#include "tools/output.h"

namespace culprit {
namespace {

double default_timeout_seconds(const Model& model) {
  uint64_t nanoseconds = 0;
  for (const Operation& operation : model.operations()) {
    nanoseconds = std::max(nanoseconds, operation.nanoseconds);
  }
  return std::min(60 + 10 * static_cast<double>(nanoseconds) / 1e9, 1e7);
}

// Whether any GPU that ran the program is likely to have room for its memory twice more.
bool is_small(const Model& model) {
  std::vector<Range> ranges;
  std::ranges::transform(model.allocations(), std::back_inserter(ranges), &Allocation::range);
  uint64_t bytes = 0;
  for (const Range range : joined(std::move(ranges))) bytes += range.size;
  return bytes <= uint64_t{4} << 30;
}

}  // namespace

Ledger search_on_gpu(const Model& model, std::optional<double> timeout_seconds, Deadline deadline,
                     const Search& search) {
  try {
    const Trace& trace = model.trace();
    if (trace.starts_from_snapshot && !trace.ends_in_flight_mode && is_being_written(trace.path))
      throw CannotTell("the trace is still being written, and a roll would change it; end its process first");
    const std::chrono::duration<double> limit(timeout_seconds.value_or(default_timeout_seconds(model)));
    const WorkerRunner::Options options{.worker = private_file("culprit-worker"),
                                        .trace = trace.path,
                                        .gpu = trace.part.value_or(GpuPart{}).gpu,
                                        .time_limit = limit,
                                        .deadline = deadline,
                                        .keeps_both = is_small(model)};
    WorkerRunner runner(options);
    ProgressLine line;
    return search({model, runner, [&](std::string_view text) { line.show(text); },
                   [&](const Plan& plan, const std::vector<std::string>& tool) {
                     runner.make_room();
                     return run_under_sanitizer(options, plan, tool);
                   }});
  } catch (const CannotTell& reason) {
    return {.operations = model.trace().operations.size(), .doubts = {in_words(reason.what())}};
  }
}

int run_on_gpu(const GpuOptions& options, const Search& search) {
  const Model model(read_trace(options.trace), options.gpu);
  Output output(model.trace(), options);
  return output.deliver(search_on_gpu(model, options.timeout_seconds, Deadline::max(), search));
}

}  // namespace culprit
