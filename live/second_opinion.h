#pragma once

#include "diagnose/symbols.h"
#include "live/shaker.h"
#include "replay/model/model.h"

// What `hunt --live` adds to the offline search.

namespace culprit {

struct CheckedProcess {
  CheckedProcess(const std::filesystem::path& trace, GpuId gpu,
                 const std::vector<std::filesystem::path>& symbol_folders)
      : model(read_trace(trace), gpu), symbols(model.trace(), symbol_folders) {}

  Model model;
  Symbolizer symbols;
  Ledger ledger;
};

using TryDelaying = std::function<std::optional<Shaker::Proof>(const Operation& work)>;

// Makes a finding of each suspect for which a delay makes the program fail.
void confirm_suspects(const Trace& trace, Ledger& ledger, const TryDelaying& try_delaying);

struct SecondOpinion {
  LiveResult result;
  // Its finding is the symptom of a cause in one of the ledgers, which now tells of it.
  bool absorbed = false;
};

// Suspects that a live run confirms become findings of their ledgers.
SecondOpinion ask_the_live_program(Campaign& campaign, uint64_t first_seed, uint64_t runs,
                                   std::span<const std::unique_ptr<CheckedProcess>> processes);

}  // namespace culprit
