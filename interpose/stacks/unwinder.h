#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/hash.h"

namespace culprit {

// A word of the thread's stack.
using StackSlot = void* const*;

struct NativeStack {
  // Innermost first. Valid until the unwinder's next walk.
  std::span<void* const> addresses;
  Hash hash;
};

// Finds one thread's native frames. Programs call CUDA from the same few stacks again and again, so it learns
// which words a walk of such a stack depends on, and then only checks that they are the same.
class Unwinder {
 public:
  // libunwind 1.8 opens a pipe in its first walk, with no lock. Threads that race there die of SIGPIPE.
  static void prepare_process();

  // Both start at the caller of a function that is still running, and take its __builtin_frame_address(0).
  std::optional<NativeStack> recognise(StackSlot frame) const;
  // Ends before the first address for which `is_generated` holds, if that is given: whatever lies beyond
  // generated code is a slow guess, and would make every stack a new one.
  NativeStack walk(StackSlot frame, const std::function<bool(void*)>& is_generated = {});

 private:
  struct Landmark {
    StackSlot slot;
    void* word;
  };

  struct Familiar {
    StackSlot frame;
    std::vector<Landmark> landmarks;
    std::vector<void*> addresses;
    Hash hash;
  };

  static constexpr size_t deepest_stack = 128;
  static constexpr size_t shelves = 127;
  static size_t shelf_of(StackSlot frame) { return reinterpret_cast<uintptr_t>(frame) % shelves; }

  std::vector<Landmark> landmarks_of(StackSlot frame, std::span<void* const> addresses) const;
  bool is_on_own_stack(StackSlot slot) const;
  // `walked` is the stack, and then the generated code at which it ends, if it does.
  void learn(StackSlot frame, std::span<void* const> walked, NativeStack stack);

  std::array<std::vector<Familiar>, shelves> familiar_;
  // A fiber's stack may be unmapped at any time, so only the thread's own has landmarks.
  std::optional<std::span<void* const>> own_stack_;
  uint64_t walks_ = 0;
  size_t lessons_ = 0;
  // The most frames that it took to reach generated code.
  size_t deepest_native_ = 0;
  std::array<void*, deepest_stack> buffer_{};
};

}  // namespace culprit
