#pragma once

#include "replay/search/bench.h"
#include "tools/commands.h"

namespace culprit {

// Reads the trace, gives `search` a worker and a progress line, and delivers its report.
int run_on_gpu(const GpuOptions& options, const std::function<Report(const Bench&)>& search);

}  // namespace culprit
