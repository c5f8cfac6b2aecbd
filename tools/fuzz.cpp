#include "tools/gpu_command.h"
#include "tools/live/shaker.h"
#include "tools/report/output.h"

namespace culprit {

int fuzz_command(const FuzzCommandOptions& options) {
  return run_on_gpu(options, [&](const Bench& bench) { return fuzz(bench, options); });
}

int live_fuzz_command(const LiveFuzzOptions& options) {
  JsonOutput::require_writable(options.json);
  const std::filesystem::path folder = prepare_campaign(options, "fuzz");
  LiveResult result;
  {
    Campaign campaign(options.record, options.check, folder);
    result = Shaker(campaign).search(options.seed, options.runs);
  }
  if (options.folder.empty() && std::filesystem::is_empty(folder)) std::filesystem::remove(folder);
  return Output(result.trace, {.symbols = options.symbols, .json = options.json}).deliver(result.report);
}

}  // namespace culprit
