#pragma once

#include "replay/engine/worker_runner.h"
#include "verdict/suspect.h"

namespace culprit {

struct SanitizerRun {
  Outcome outcome;
  // All that the tool printed.
  std::string log;
};

// Runs a plan under compute-sanitizer with these options. Nothing if it is not installed.
std::optional<SanitizerRun> run_under_sanitizer(WorkerRunner::Options options, const Plan& plan,
                                                const std::vector<std::string>& tool_options);

// The count in the log's summary line; nothing if the tool did not get that far.
std::optional<uint64_t> errors_in(std::string_view log);

std::vector<RacecheckAccess> racecheck_errors(std::string_view log);

}  // namespace culprit
