#include <iostream>

#include "capture_format/compact.h"
#include "tools/commands.h"
#include "tools/live/recording.h"
#include "tools/report/printable.h"
#include "tools/report/progress_line.h"

namespace culprit {

int record_command(const RecordOptions& options) {
  const Recording recording = record_program(options);
  if (recording.traces.empty()) {
    std::cerr << "culprit: no trace was written: no process started CUDA, or the recorder said above why it "
                 "could not record\n";
  }
  for (const std::filesystem::path& trace : recording.traces) {
    try {
      ProgressLine line;
      line.show("compressing " + trace.filename().string());
      compact_trace(trace);
    } catch (const std::exception& problem) {
      std::cerr << printable(
                       std::format("culprit: {} stays uncompressed: {}", trace.string(), problem.what()))
                << '\n';
    }
  }
  return exit_like(recording.status);
}

}  // namespace culprit
