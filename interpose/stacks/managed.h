#pragma once

#include <memory>
#include <span>

#include "capture_format/definitions.h"

namespace culprit {

// A Java or Python frame, as cheaply as it can be told from any other.
struct ManagedFrame {
  void* function;
  int64_t position;
};

// Reads the calling thread's frames in a language's runtime, while that thread is in native code.
class ManagedRuntime {
 public:
  virtual ~ManagedRuntime() = default;
  virtual bool knows_this_thread() const = 0;
  // For a thread that it knows. Innermost first; gives how many there are.
  virtual size_t walk(std::span<ManagedFrame> frames) = 0;
  // For a frame that this thread's last walk gave; for generated code, any earlier walk will do.
  virtual SourceLine describe(ManagedFrame frame) = 0;
  // Native frames then end where its own begin, and a walk is slow.
  virtual bool generates_code() const = 0;
};

// Each is null if the process has none.
std::unique_ptr<ManagedRuntime> find_java();
std::unique_ptr<ManagedRuntime> find_python();

}  // namespace culprit
