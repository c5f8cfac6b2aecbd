#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "capture_format/status.h"

namespace culprit {

// The driver call that each thread is in, for another thread to look at.
class OpenCalls {
 public:
  // One thread's. Showing a call costs it a few plain stores to a cache line of its own.
  class alignas(64) Slot {
   public:
    Slot(ThreadId thread, uint32_t system_thread) : thread_(thread), system_thread_(system_thread) {}

    void enter(const Operation& call, StackId stack);
    void leave() { entered_.store({}, std::memory_order_relaxed); }
    std::optional<OpenCall> read() const;

   private:
    ThreadId thread_;
    uint32_t system_thread_;
    // No two calls have the same tick, so it also tells a reader that the other fields changed under it.
    std::atomic<Tick> entered_;
    std::atomic<ApiId> api_;
    std::atomic<StackId> stack_;
    std::atomic<StreamId> stream_;
    std::atomic<KernelId> kernel_;
  };

  // For the calling thread, which is listed for as long as it holds the slot.
  std::shared_ptr<Slot> add(ThreadId thread);
  std::vector<OpenCall> read();

 private:
  std::mutex mutex_;
  std::vector<std::weak_ptr<Slot>> slots_;
};

}  // namespace culprit
