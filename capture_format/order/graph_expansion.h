#pragma once

#include "capture_format/trace.h"

namespace culprit {

// Numbers a trace's operations, which are in the order of issue. On the way it follows each graph launch with
// the graph's nodes and an end, so that all else can treat a node like any other operation.
void number_and_expand_graphs(Trace& trace);

}  // namespace culprit
