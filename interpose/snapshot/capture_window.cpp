#include "interpose/snapshot/capture_window.h"

#include <algorithm>

#include "base/log.h"
#include "base/units.h"
#include "interpose/recorder.h"

namespace culprit {
namespace {

// Textures, aliases and shared memory stay, and a snapshot would not know of them. Work is over once it has
// run.
std::string_view lasting_gap_of(const Call& call, const DriverFunction& function) {
  if (!call.operation.succeeded()) return {};
  if (call.operation.is<Alloc>()) return call.gap;
  const auto* gap = call.operation.as<Gap>();
  return gap != nullptr && !function.queues_work && !function.name.starts_with("cuStream")
             ? gap->reason
             : std::string_view();
}

}  // namespace

CaptureWindow::CaptureWindow(WindowSettings settings, TraceWriter& writer)
    : settings_(std::move(settings)),
      writer_(writer),
      snapshots_(writer),
      opened_(!settings_.start),
      // How much the first snapshot needs is not known.
      least_room_(writer.room() / 3 * 2) {}

bool CaptureWindow::has_passed(const std::optional<Trigger>& amount, const Milestone& since) const {
  return amount && amount->is_reached(operations_ - since.operations, Clock::now() - since.time.load());
}

bool CaptureWindow::has_left_range(const Call& call, std::string_view nvtx_ranges) {
  if (!settings_.stop || !settings_.stop->is_inside(nvtx_ranges))
    return thread_in_range_.load() == call.thread.id;
  thread_in_range_ = call.thread.id;
  return false;
}

void CaptureWindow::entering(Call& call, const DriverFunction& function, std::string_view nvtx_ranges) {
  if (!writer_.saves_code()) return;
  if (!opened_) {
    if (has_passed(settings_.start, opened_at_) || settings_.start->is_inside(nvtx_ranges))
      snapshot_due_ = true;
  } else if (close_due_ || has_passed(settings_.stop, opened_at_) || has_left_range(call, nvtx_ranges)) {
    writer_.end_full(StopReason::window_ended);
    call.recorder.notices().say_once("the capture window has ended; the recording goes on in flight mode");
    return;
  } else if (settings_.rolls() && function.queues_work &&
             (writer_.room() < least_room_ || has_passed(settings_.snapshot_every, last_snapshot_))) {
    // A roll at any other call could drop all the work there is, as when the program frees its memory at the
    // end.
    snapshot_due_ = true;
  }
  snapshot_if_due(call);
  // The range may hold no other call.
  if (opened_) has_left_range(call, nvtx_ranges);
}

bool CaptureWindow::is_launch_of(const std::optional<Trigger>& trigger, const Call& call) {
  if (!trigger || trigger->kind != Trigger::Kind::kernel || call.kernel == nullptr ||
      !call.operation.is<Launch>() || call.keep != Call::Keep::always) {
    return false;
  }
  const std::scoped_lock lock(mutex_);
  return kernel_globs_.matches(*call.kernel, trigger->glob);
}

void CaptureWindow::launching(Call& call) {
  if (opened_ || !writer_.saves_code() || !is_launch_of(settings_.start, call)) return;
  snapshot_due_ = true;
  snapshot_if_due(call);
}

void CaptureWindow::recorded(const Call& call, const DriverFunction& function) {
  if (opened_ && is_launch_of(settings_.stop, call)) close_due_ = true;
  if (const std::string_view gap = lasting_gap_of(call, function); !gap.empty()) {
    const std::scoped_lock lock(mutex_);
    lasting_gap_ = gap;
  }
}

void CaptureWindow::profiler_switched(bool on) {
  const std::optional<Trigger>& trigger = on ? settings_.start : settings_.stop;
  if (trigger && trigger->kind == Trigger::Kind::profiler && opened_ != on)
    (on ? snapshot_due_ : close_due_) = true;
}

// Waiting for the GPU would break a capture, so a snapshot is put off until there is none.
void CaptureWindow::snapshot_if_due(Call& call) {
  if (!snapshot_due_ || faulted_ || call.context == nullptr || call.context_handle == nullptr ||
      call.recorder.streams().any_capture() || taking_snapshot_.exchange(true))
    return;
  try {
    take_snapshot(call);
    taking_snapshot_ = false;
  } catch (const std::runtime_error& problem) {
    // The program is about to meet that error, and the trace should have what led to it.
    if (const auto* error = dynamic_cast<const DriverError*>(&problem);
        error != nullptr && is_fatal(error->result)) {
      keep_fault();
      return;
    }
    writer_.end_full(StopReason::snapshot_failed);
    say(std::format(
        "no snapshot was taken, because {}; the trace keeps what it has, and goes on in flight mode",
        problem.what()));
  }
}

void CaptureWindow::take_snapshot(Call& call) {
  const Clock::time_point paused = Clock::now();
  if (const std::scoped_lock lock(mutex_); !lasting_gap_.empty()) throw NoSnapshot(lasting_gap_);
  snapshots_.prepare(call);
  Gate::Closing closing(gate_);
  if (!closing.wait_until_alone(paused + settings_.max_pause)) throw_pause_too_long();
  if (faulted_ || call.recorder.streams().any_capture() || !writer_.saves_code()) return;
  const auto [held, written] = snapshots_.take(call, paused + settings_.max_pause);

  // Room for one that shares nothing with this, and half of the rest; but not so much that they come at once.
  const uint64_t room = writer_.room();
  least_room_ = std::min((room + held) / 2, room - room / 8);
  last_snapshot_.operations = operations_.load();
  last_snapshot_.time = Clock::now();
  if (!opened_.exchange(true)) {
    opened_at_.operations = operations_.load();
    opened_at_.time = Clock::now();
  }
  snapshot_due_ = false;
  say(std::format("took a snapshot in {:.2f} s: it holds {}, and {} had to be written",
                  std::chrono::duration<double>(Clock::now() - paused).count(), format_size(held),
                  format_size(written)));
}

}  // namespace culprit
