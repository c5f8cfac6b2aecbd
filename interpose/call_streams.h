#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include "interpose/call.h"

namespace culprit {

// Finds the stream that a call uses, and sees whether a graph captures the call instead.
class CallStreams {
 public:
  // Puts the call in a stream. A call that the stream captures into a graph does not run, and is not kept.
  void use(Call& call, CUstream handle) const;
  // Until then, no stream is asked whether it is capturing.
  void expect_captures() { captures_expected_ = true; }
  // For the stream on which a capture begins or ends.
  void set_capturing(const StreamKey& key, bool capturing);
  bool any_capture() const { return any_capture_; }

 private:
  std::atomic<bool> captures_expected_ = false;
  std::atomic<bool> any_capture_ = false;
  std::mutex mutex_;
  std::set<StreamKey> capturing_;
};

// Asks the driver, so the stream must be alive.
bool is_capturing(CUstream handle);

StreamKey key_of(CUstream handle, ContextId context, ThreadId thread);
StreamKey key_of(const Call& call, CUstream handle);

// Records its creation too.
StreamState add_stream(Call& call, const StreamKey& key, StreamCreate create);

}  // namespace culprit
