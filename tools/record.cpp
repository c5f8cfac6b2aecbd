#include "base/log.h"
#include "base/timings.h"
#include "live/recording.h"
#include "tools/commands.h"
#include "tools/options.h"

namespace culprit {
namespace {

int record_command(const RecordOptions& options) {
  const Phase phase("recording");
  const Recording recording = record_program(
      options, {.timeout = std::optional<std::chrono::duration<double>>(options.timeout_seconds)});
  if (recording.status.timed_out) say("the command was ended at its --timeout");
  if (recording.traces.empty() && recording.failures.empty())
    say("no trace was written: no process started CUDA");
  compress_traces(recording);
  return recording.status.signal != 0 ? -recording.status.signal : recording.status.code;
}

}  // namespace

void add_record(CommandLine& line) {
  auto [flags, options] = line.add("record", "Run a command once and record its CUDA calls", record_command);
  flags.example("-o run.culprit -- ./your-program");
  flags.footer("It exits as the command did.");
  add_record_flags(flags, options, {});
  flags.seconds("--timeout", "End the command and all it started after this long, and exit with 124",
                options.timeout_seconds);
  flags.toggle("--force", "Replace the trace if it exists", options.force);
}

}  // namespace culprit
