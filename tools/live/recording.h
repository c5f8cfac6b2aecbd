#pragma once

#include "tools/commands.h"
#include "tools/live/subprocess.h"

namespace culprit {

struct Recording {
  ExitStatus status;
  // One for each process that started CUDA, in that order.
  std::vector<std::filesystem::path> traces;
};

// Runs the command once under the recorder. Bad options throw BadInput before it starts.
Recording record_program(const RecordOptions& options);

}  // namespace culprit
