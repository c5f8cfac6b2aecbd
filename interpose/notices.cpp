#include "interpose/notices.h"

#include "base/log.h"

namespace culprit {

void Notices::say_once(const std::string& message) {
  const std::scoped_lock lock(saying_);
  if (said_.insert(message).second) say(message);
}

void Notices::say_what_is_lost(const TraceWriter& writer) {
  const auto is_new = [](std::atomic<bool>& said) { return !said && !said.exchange(true); };
  const StopReason reason = writer.stopped();
  if (reason == StopReason::none) {
    if (writer.why_full_ended() == StopReason::size_limit && is_new(limit_said_)) {
      say(std::string(writer.disk_is_low()
                          ? "the trace reached its size limit, as half of the free disk is gone"
                          : "the trace reached its size limit") +
          "; it keeps what it has, and goes on in flight mode");
    }
    if (writer.ring_has_restarted() && is_new(restart_said_))
      say("the trace's file was emptied; the ring has lost its earlier calls, and starts again");
  } else if (writer.is_truncated() && is_new(stop_said_)) {
    say("stopped recording: the trace's file was truncated, or the disk could not write it");
  } else if (reason == StopReason::disk_full && is_new(stop_said_)) {
    say("stopped recording: the disk is full");
  } else if (reason == StopReason::ring_keeps_fault && is_new(stop_said_)) {
    say("stopped recording: the ring is full, and keeps the fault");
  }
}

}  // namespace culprit
