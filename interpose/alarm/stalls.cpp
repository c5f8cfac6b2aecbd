#include "interpose/alarm/stalls.h"

#include <algorithm>

#include "base/search.h"

namespace culprit {

Stalls::Due Stalls::follow(Status& sample) {
  const uint64_t now = sample.nanoseconds;
  for (BusyStream& stream : sample.streams) {
    const BusyStream* before = first_with(last_.streams, stream.stream, &BusyStream::stream);
    stream.since = before != nullptr && before->reached == stream.reached ? before->since : now;
  }
  for (OpenCall& call : sample.calls) {
    const OpenCall* before = first_with(last_.calls, call.entered, &OpenCall::entered);
    call.since = before != nullptr ? before->since : now;
  }
  const auto has_moved = [&](const BusyStream& before) { return !contains(sample.streams, before); };
  if (std::ranges::any_of(last_.streams, has_moved)) progress_at_ = now;
  const bool changed =
      sample.streams != last_.streams || sample.calls != last_.calls || sample.exiting != last_.exiting;
  if (changed) changed_at_ = now;
  last_ = sample;

  Due due{.report = has_new_hang(sample)};
  // A stall is written again whenever it has grown by an eighth. The trace of a process that is killed in one
  // then says about how long it lasted, and a stall of days does not push the calls before it out of the
  // ring.
  const bool is_idle = sample.streams.empty() && sample.calls.empty();
  due.write =
      changed || due.report || !written_at_ || (!is_idle && now - *written_at_ >= (now - changed_at_) / 8);
  if (due.write) written_at_ = now;
  if (due.report) reported_at_ = now;
  return due;
}

// A report shows every stall that there is, so only one that began after it is news.
bool Stalls::has_new_hang(const Status& sample) const {
  if (!hang_after_) return false;
  const auto is_new = [&](uint64_t since) { return !reported_at_ || since > *reported_at_; };
  const auto is_long = [&](uint64_t since) {
    return std::chrono::nanoseconds(sample.nanoseconds - since) >= *hang_after_;
  };
  // A thread may rightly wait for long, while the GPU works through a deep queue.
  return std::ranges::any_of(
             sample.streams,
             [&](const BusyStream& stream) { return is_new(stream.since) && is_long(stream.since); }) ||
         std::ranges::any_of(sample.calls, [&](const OpenCall& call) {
           return is_new(call.since) && is_long(std::max(call.since, progress_at_));
         });
}

}  // namespace culprit
