#pragma once

#include "interpose/call.h"

namespace culprit {

// Finds the stream that a call uses, and sees whether a graph captures the call instead.
class CallStreams {
 public:
  // Puts the call in a stream. A call that the stream captures into a graph does not run, and is not kept.
  void use(Call& call, CUstream handle) const;
  // Until then, no stream is asked whether it is capturing.
  void expect_captures() { captures_expected_ = true; }

 private:
  std::atomic<bool> captures_expected_ = false;
};

StreamKey key_of(const Call& call, CUstream handle);

// Records its creation too.
StreamState add_stream(Call& call, const StreamKey& key, StreamCreate create);

}  // namespace culprit
