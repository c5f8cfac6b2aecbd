#pragma once

#include <condition_variable>

#include "interpose/alarm/health.h"
#include "interpose/output_file.h"

namespace culprit {

// What happens at the first fatal error: the report in the log, and then the user's command.
class Alarm {
 public:
  Alarm(const TraceOutput& output, std::string on_fault) : output_(output), on_fault_(std::move(on_fault)) {}

  void watch(const Context& context) { health_.add(context); }

  // A report waits for the calls that are under way. One may be the work that faulted, and each takes a
  // number ahead of those that were entered after it.
  void call_entered() { open_calls_.fetch_add(1, std::memory_order_relaxed); }
  void call_recorded() { open_calls_.fetch_sub(1, std::memory_order_release); }

  // For a call whose fatal error has been recorded. Every thread is held here until the first has finished:
  // one that saw the error sooner might end the process.
  void sound(Result error);

 private:
  void gather_evidence();
  void report(Result error) const;
  void run_users_command() const;

  const TraceOutput& output_;
  std::string on_fault_;
  HealthWatch health_;
  alignas(64) std::atomic<int> open_calls_ = 0;

  alignas(64) std::mutex mutex_;
  std::condition_variable finishing_;
  std::optional<std::chrono::steady_clock::time_point> release_by_;
  bool finished_ = false;
};

}  // namespace culprit
