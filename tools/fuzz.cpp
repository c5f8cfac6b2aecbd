#include "tools/gpu_command.h"

namespace culprit {

int fuzz_command(const FuzzCommandOptions& options) {
  return run_on_gpu(options, [&](const Bench& bench) { return fuzz(bench, options); });
}

}  // namespace culprit
