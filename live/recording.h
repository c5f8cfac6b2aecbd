#pragma once

#include "interpose/settings.h"
#include "live/subprocess.h"

namespace culprit {

struct RecordOptions {
  // By the name of the setting's variable.
  std::map<std::string, std::string> settings;
  bool force = false;
  std::optional<double> timeout_seconds;
  std::vector<std::string> command;
};

struct Recording {
  ExitStatus status;
  // One for each process that started CUDA, in that order.
  std::vector<std::filesystem::path> traces;
  // One line for each that could not be recorded, or that may have used the GPU unseen.
  std::vector<std::string> failures;
  // The rules as they were when the command started.
  FaultSettings faults;
};

// Runs the command once under the recorder. Bad options throw BadInput before it starts.
// `policy.on_interrupt` is for the commands that give a verdict, and so must account for every process. Their
// output must lie in a folder that has no other traces.
Recording record_program(const RecordOptions& options, StopPolicy policy = {},
                         const Redirections& files = {});

// The output setting for a trace in this folder that is named after the program.
std::string trace_pattern_in(const std::filesystem::path& folder, const RecordOptions& options);

// Throws BadInput, as record_program would, if a setting is bad or the command cannot be run.
Settings checked_settings(const RecordOptions& options);

// A trace that cannot be compressed stays as it is, and that is said.
void compress_traces(const Recording& recording);

}  // namespace culprit
