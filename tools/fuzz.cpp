#include <unistd.h>

#include "base/error.h"
#include "diagnose/explain.h"
#include "live/shaker.h"
#include "tools/campaign_folder.h"
#include "tools/gpu_command.h"
#include "tools/output.h"

namespace culprit {

int fuzz_command(const FuzzCommandOptions& options) {
  try {
    return run_on_gpu(options, [&](const Bench& bench) { return fuzz(bench, options); });
  } catch (const BadInput& problem) {
    const std::filesystem::path& path = options.trace;
    const bool is_program = path.extension() != ".culprit" && access(path.c_str(), X_OK) == 0 &&
                            std::filesystem::is_regular_file(path);
    if (!is_program) throw;
    throw BadInput(
        std::format("{}; for a program, run: culprit fuzz -- {}", problem.what(), shell_word(path.string())));
  }
}

int live_fuzz_command(const LiveFuzzOptions& options) {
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
