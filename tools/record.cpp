#include <iostream>

#include "live/recording.h"
#include "tools/commands.h"

namespace culprit {

int record_command(const RecordOptions& options) {
  const Recording recording = record_program(
      options, {.timeout = std::optional<std::chrono::duration<double>>(options.timeout_seconds)});
  if (recording.status.timed_out) std::cerr << "culprit: the command was ended at its --timeout\n";
  if (recording.traces.empty() && recording.failures.empty()) {
    std::cerr << "culprit: no trace was written: no process started CUDA\n";
  }
  compress_traces(recording);
  return exit_like(recording.status);
}

}  // namespace culprit
