#pragma once

#include <string>
#include <vector>

#include "capture_format/trace.h"

namespace culprit {

struct NumberedLine {
  int number = 0;
  // As in the file, but with spaces for tabs and without the indent that all the lines share.
  std::string text;
};

// A line of source, with up to `around` lines on each side. Nothing if the file is not at hand, or has
// changed since the recording. The path comes from the trace, so it must lead to a small regular file that is
// named as source code is. A trace that was made for sending never has any.
std::vector<NumberedLine> source_excerpt(const Trace& trace, const SourceLine& place, int around = 0);

}  // namespace culprit
