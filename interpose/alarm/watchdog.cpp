#include "interpose/alarm/watchdog.h"

#include <algorithm>
#include <csignal>
#include <system_error>
#include <thread>

#include "base/log.h"
#include "interpose/alarm/reporter.h"
#include "interpose/recorder.h"

namespace culprit {

using namespace std::chrono_literals;

Watchdog::Watchdog(Recorder& recorder, const TraceOutput& output, Process process,
                   std::optional<std::chrono::nanoseconds> hang_after)
    : recorder_(recorder),
      output_(output),
      process_(std::move(process)),
      hang_after_(hang_after),
      stalls_(hang_after) {}

void Watchdog::start() {
  sample();
  // The thread inherits this mask, so that it takes no signal that is meant for the program.
  sigset_t all;
  sigset_t programs;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &programs);
  try {
    std::thread([this] { run(); }).detach();
  } catch (const std::system_error& problem) {
    say("a hang will not show in the trace, because no thread could start: " + problem.code().message());
  }
  pthread_sigmask(SIG_SETMASK, &programs, nullptr);
}

void Watchdog::run() {
  pthread_setname_np(pthread_self(), "culprit");
  const auto period = std::min<std::chrono::nanoseconds>(1s, hang_after_.value_or(4s) / 4);
  while (!stopped_) {
    std::this_thread::sleep_for(period);
    recorder_.guarded([&] {
      if (sample()) report();
    });
  }
}

void Watchdog::mark_exit() {
  exiting_ = true;
  // A signal's handler may call exit while its thread is in the recorder, and holds the trace's locks.
  if (recorder_.is_calling_driver()) return;
  if (sample()) report();
}

bool Watchdog::sample() {
  const std::scoped_lock lock(sampling_);
  if (stopped_) return false;
  Status status{.nanoseconds = recorder_.nanoseconds(),
                .tick = recorder_.last_tick(),
                .exiting = exiting_,
                .streams = recorder_.handles().busy_streams(),
                .calls = open_calls_.read()};
  const Stalls::Due due = stalls_.follow(status);
  if (due.write) output_.writer->set_status(process_, status);
  return due.report;
}

void Watchdog::report() const {
  const std::string problem = run_reporter(output_, Occasion::hang, STDERR_FILENO);
  if (!problem.empty()) say("the process may hang; " + problem);
}

}  // namespace culprit
