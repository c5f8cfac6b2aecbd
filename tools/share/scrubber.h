#pragma once

#include "capture_format/file/compact.h"
#include "capture_format/trace.h"

namespace culprit {

// Puts zeros where the user's data and code were. Sizes stay, so that the trace keeps its shape.
class Scrubber {
 public:
  // The blobs of zeros go to `sink`.
  Scrubber(const Trace& trace, const RecordSink& sink);

  void scrub(Operation& operation);
  void scrub(Definition& definition);

 private:
  void scrub(Hash& blob);
  void scrub(Body& body) const;

  const Trace& trace_;
  const RecordSink& sink_;
  std::vector<Range> memory_;
  std::map<uint64_t, Hash> zeros_;
};

}  // namespace culprit
