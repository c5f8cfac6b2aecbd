#include "interpose/notices.h"

#include "base/log.h"

namespace culprit {

void Notices::say_once(const std::string& message) {
  const std::scoped_lock lock(saying_);
  if (said_.insert(message).second) say(message);
}

void Notices::say_what_is_lost(const TraceWriter& writer) {
  const StopReason reason = writer.stopped();
  if (reason == StopReason::none) {
    if (writer.why_full_ended() == StopReason::size_limit && !limit_said_ && !limit_said_.exchange(true)) {
      say("the trace reached its size limit; it keeps what it has, and goes on in flight mode");
    }
  } else if (reason == StopReason::disk_full && !stop_said_.exchange(true)) {
    say("stopped recording: the disk is full");
  } else if (reason == StopReason::ring_keeps_fault && !stop_said_.exchange(true)) {
    say("stopped recording: the ring is full, and keeps the fault");
  }
}

}  // namespace culprit
