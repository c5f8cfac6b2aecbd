#pragma once

#include "interpose/alarm/open_calls.h"
#include "interpose/alarm/stalls.h"
#include "interpose/output_file.h"

namespace culprit {

class Recorder;

// Keeps the process's status in its trace. An operation is written only when its call returns, and
// breadcrumbs lie in the process's own memory, so nothing else there would show a hang.
class Watchdog {
 public:
  Watchdog(Recorder& recorder, const TraceOutput& output, Process process,
           std::optional<std::chrono::nanoseconds> hang_after);

  // Starts the thread that samples the status. It never calls CUDA.
  void start();
  // For the exit handler. Without that mark, the process counts as killed.
  void mark_exit();
  // After a fatal error the work stays unfinished for ever, and that is no hang.
  void stop() { stopped_ = true; }

  OpenCalls& open_calls() { return open_calls_; }

 private:
  void run();
  // Whether a hang is to be reported.
  bool sample();
  void report() const;

  Recorder& recorder_;
  const TraceOutput& output_;
  Process process_;
  std::optional<std::chrono::nanoseconds> hang_after_;
  OpenCalls open_calls_;
  std::atomic<bool> exiting_ = false;
  std::atomic<bool> stopped_ = false;
  // Held from taking a sample to writing it, so that they reach the trace in order.
  std::mutex sampling_;
  Stalls stalls_;
};

}  // namespace culprit
