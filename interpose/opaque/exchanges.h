#pragma once

#include <atomic>

#include "capture_format/file/trace_writer.h"
#include "interpose/opaque/staging.h"
#include "interpose/state/handles.h"

namespace culprit {

struct Call;

// One side of a copy, on its way to the host.
struct StagedSide {
  uint32_t transfer = 0;
  Sighting what{};
  Region region;
  std::shared_ptr<std::byte> bytes;
};

// Hashes what opaque copies send, and saves what they and copies between GPUs receive. Each side is copied
// out in the call's own stream, so the program's waits cover it, and the host never waits.
class Exchanges {
 public:
  // Both are for any call, while data is saved.
  void entered(Call& call);
  void returned(Call& call);

  // Gives the operation a sighting for each side that has reached the host.
  void collect(Operation& witness, TraceWriter::Appender& appender);

 private:
  struct Pending {
    Tick copy;
    // A breadcrumb from this tick on follows all its sides.
    Tick queued;
    StreamState stream;
    std::vector<StagedSide> sides;
  };

  Staging staging_;
  std::atomic<bool> has_pending_ = false;
  std::mutex mutex_;
  std::vector<Pending> pending_;
};

}  // namespace culprit
