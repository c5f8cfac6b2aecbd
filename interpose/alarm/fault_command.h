#pragma once

#include <string>

namespace culprit {

// CULPRIT_ON_FAULT, as a script for `sh -c` whose $1 is the trace's path.
struct FaultCommand {
  std::string script;
  bool gets_trace = false;
};

// A line that does not mention $1 gets it as a last argument only if it is `cp -t DIR`, or runs a script with
// no arguments. Any other command might take the trace for a file to write or to remove.
FaultCommand fault_command(const std::string& line);

}  // namespace culprit
