#pragma once

#include "interpose/output_file.h"

namespace culprit {

enum class Occasion { fault, hang };
constexpr auto names_of(Occasion) { return names("fault", "hang"); }

// Has culprit-reporter write a report to the log. Another process does that, so that neither a crash nor a
// hang in reading debug files can reach the program. `answer` becomes its standard output. Gives what to tell
// the user if it fails, or nothing.
std::string run_reporter(const TraceOutput& output, Occasion occasion, int answer);

}  // namespace culprit
