#pragma once

#include "replay/engine/worker_runner.h"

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

// One side of a hazard that racecheck calls an error.
struct RacecheckAccess {
  bool write = false;
  uint64_t offset = 0;
  // "join.cu:131", or empty where the code has no line tables.
  std::string line;
  bool operator==(const RacecheckAccess&) const = default;
};
std::vector<RacecheckAccess> racecheck_errors(std::string_view log);

}  // namespace culprit
