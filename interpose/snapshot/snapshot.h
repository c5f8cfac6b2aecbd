#pragma once

#include "interpose/call.h"
#include "interpose/snapshot/gate.h"
#include "interpose/snapshot/page_saver.h"

namespace culprit {

// Starts the trace anew, from operations that make the program's live objects and restore their contents.
class Snapshots {
 public:
  explicit Snapshots(TraceWriter& writer) : writer_(writer) {}

  using Sizes = PageSaver::Sizes;
  // Before the gate closes: it may load the driver's compiler, and a thread at the gate may hold the loader's
  // lock.
  void prepare(Call& call);
  // At the entry of a call, with every other held at the gate. Throws NoSnapshot or DriverError.
  Sizes take(Call& call, Deadline deadline);

 private:
  TraceWriter& writer_;
  ContextId context_;
  std::optional<PageSaver> saver_;
};

}  // namespace culprit
