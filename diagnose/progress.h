#pragma once

#include "capture_format/order/precedence.h"

namespace culprit {

// How far the GPU had got with a queued operation.
struct Progress {
  bool finished = false;
  // The unfinished operation, itself free to run, that keeps this one from starting.
  OpId waits_for;
};

// From the trace's breadcrumbs and waits, and from breadcrumbs that were seen besides.
PerOperation<Progress> find_progress(const Trace& trace, const Precedence& precedence,
                                     std::span<const Breadcrumb> also_seen = {});

}  // namespace culprit
