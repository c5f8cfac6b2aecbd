#pragma once

#include "replay/prove/bench.h"
#include "tools/options.h"

namespace culprit {

using Search = std::function<Ledger(const Bench&)>;

// Gives `search` a worker and a progress line. What keeps it from an answer becomes a doubt in the ledger.
Ledger search_on_gpu(const Model& model, std::optional<double> timeout_seconds, Deadline deadline,
                     const Search& search);

// The same for a whole command: reads the trace, and delivers the report.
int run_on_gpu(const GpuOptions& options, const Search& search);

}  // namespace culprit
