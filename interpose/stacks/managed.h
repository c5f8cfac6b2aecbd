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
  // Innermost first. Gives how many there are; none for a thread that the runtime does not know.
  virtual size_t walk(std::span<ManagedFrame> frames) = 0;
  // For a frame that this thread's last walk gave.
  virtual SourceLine describe(ManagedFrame frame) = 0;
  // Whether native frames end where it begins, because its generated code cannot be unwound.
  virtual bool generates_code() const = 0;
};

// Each is null if the process has none.
std::unique_ptr<ManagedRuntime> find_java();
std::unique_ptr<ManagedRuntime> find_python();

}  // namespace culprit
