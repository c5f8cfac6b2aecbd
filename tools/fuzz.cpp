#include <unistd.h>

#include "base/error.h"
#include "diagnose/explain.h"
#include "live/shaker.h"
#include "replay/prove/fuzz.h"
#include "replay/prove/locate.h"
#include "tools/campaign_folder.h"
#include "tools/commands.h"
#include "tools/gpu_command.h"
#include "tools/output.h"

namespace culprit {
namespace {

struct ReplayFuzzOptions : GpuOptions, FuzzOptions {};

struct LiveFuzzOptions : LiveOptions {
  uint64_t runs = 20;
};

int replay_fuzz_command(const ReplayFuzzOptions& options) {
  try {
    return run_on_gpu(options, [&](const Bench& bench) {
      Ledger ledger = fuzz(bench, options);
      locate_accesses(bench, ledger);
      return ledger;
    });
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
  const auto [folder, json, no_page, no_junit, claim] = prepare_campaign(options, "fuzz");
  LiveResult result;
  {
    Campaign campaign(options.record, options.check, folder);
    result = Shaker(campaign).search(options.seed, options.runs);
  }
  if (options.folder.empty() && std::filesystem::is_empty(folder)) std::filesystem::remove(folder);
  return Output(result.trace, options.symbols, json).deliver(result.ledger);
}

void add_replay_fuzz(CommandLine& line) {
  auto [flags, options] =
      line.add("fuzz", "Replay a trace in many legal orders, and shrink one that fails", replay_fuzz_command);
  flags.example("app.culprit --runs 50");
  add_gpu_flags(flags, options);
  flags.count("--runs", "N", "How many orders to try (default: 100)", options.runs, 1);
  flags.count("--seed", "S", "The first order's seed (default: 0)", options.seed);
  flags.footer(
      "With -- COMMAND in place of TRACE, it delays the work of the live program; see `culprit fuzz --help "
      "--`.");
}

void add_live_fuzz(CommandLine& line) {
  auto [flags, options] =
      line.add("fuzz", "Run a command under seeded delays, against a control, and narrow those that fail",
               live_fuzz_command);
  flags.example("--runs 10 -- ./your-program");
  flags.count("--runs", "N", "How many seeds to try (default: 20)", options.runs, 1);
  flags.count("--seed", "S", "The first seed (default: 0)", options.seed);
  add_live_flags(flags, options, "fuzz");
}

}  // namespace

void add_fuzz(CommandLine& line) { line.names_a_program() ? add_live_fuzz(line) : add_replay_fuzz(line); }

}  // namespace culprit
