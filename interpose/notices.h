#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include "capture_format/file/trace_writer.h"

namespace culprit {

// Tells the program's log what the trace lacks, each thing once.
class Notices {
 public:
  void say_once(const std::string& message);
  // Cheap enough for every operation.
  void say_what_is_lost(const TraceWriter& writer);

 private:
  std::atomic<bool> limit_said_ = false;
  std::atomic<bool> restart_said_ = false;
  std::atomic<bool> stop_said_ = false;
  std::mutex saying_;
  std::set<std::string> said_;
};

}  // namespace culprit
