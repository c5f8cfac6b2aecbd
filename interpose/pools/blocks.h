#pragma once

#include "interpose/pools/block_report.h"
#include "interpose/recorder.h"

namespace culprit {

// For the thread that made the report. A stream that the recorder does not know stays unknown.
Block block_of(const BlockReport& report, Recorder& recorder, ThreadId thread);

}  // namespace culprit
