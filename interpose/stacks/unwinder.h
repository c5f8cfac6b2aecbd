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

// Finds one thread's native frames. Programs call CUDA from the same few stacks again and again, so it keeps
// a cache of known stacks. Each entry lists the words of the stack that its walk depended on. If they all
// still have the same values, a new walk would find the same frames.
class Unwinder {
 public:
  // Before any walk.
  static void prepare_process();

  // After a binary has been unloaded, since other code may now lie at its addresses.
  void forget_code();

  // Both start at the caller of a function that is still running, and take its __builtin_frame_address(0).
  std::optional<NativeStack> look_up(StackSlot frame) const;
  // Ends before the first address for which `is_generated` holds, if that is given. Generated code has no
  // unwind tables, so the frames beyond it are slow to find, and differ from one walk to the next.
  NativeStack walk(StackSlot frame, const std::function<bool(void*)>& is_generated = {});

 private:
  struct CheckedWord {
    StackSlot slot;
    void* word;
  };

  struct CachedStack {
    StackSlot frame;
    std::vector<CheckedWord> checks;
    std::vector<void*> addresses;
    Hash hash;
  };

  static constexpr size_t deepest_stack = 128;
  static constexpr size_t buckets = 127;
  static size_t bucket_of(StackSlot frame) { return reinterpret_cast<uintptr_t>(frame) % buckets; }

  std::vector<CheckedWord> words_to_check(StackSlot frame, std::span<void* const> addresses) const;
  bool is_on_own_stack(StackSlot slot) const;
  // `walked` has the stack's addresses. If the walk ended at generated code, that address follows them.
  void insert(StackSlot frame, std::span<void* const> walked, NativeStack stack);

  std::array<std::vector<CachedStack>, buckets> cache_;
  // Only stacks that lie here are cached. A fiber's may be unmapped at any time, and checking it would crash.
  std::optional<std::span<std::byte>> own_stack_;
  uint64_t walks_ = 0;
  size_t insertions_ = 0;
  bool code_has_changed_ = false;
  // The most frames that it took to reach generated code.
  size_t deepest_native_ = 0;
  std::array<void*, deepest_stack> buffer_{};
};

}  // namespace culprit
