#pragma once

#include <mutex>
#include <unordered_set>

#include "interpose/call.h"
#include "interpose/snapshot/page_saver.h"

namespace culprit {

// Atomics may order a result differently in a replay, and what the host decided from it then no longer fits.
// So when the host first reads something back after such a kernel, device memory is saved. That needs an idle
// GPU, and never waits for one.
class Checkpoints {
 public:
  explicit Checkpoints(TraceWriter& writer) : writer_(writer) {}

  void module_loaded(Bytes cubin);
  // For each call that has succeeded, once the host's buffers have been looked at.
  void returned(Call& call);

 private:
  bool may_reorder(const Kernel& kernel);
  void take(Call& call);

  TraceWriter& writer_;
  // Guards the next two.
  std::mutex mutex_;
  // Hashes of the names of the kernels that have such atomics.
  std::unordered_set<size_t> reordering_;
  std::unordered_map<KernelId, bool> by_kernel_;
  std::atomic<bool> has_any_ = false;
  std::atomic<bool> is_due_ = false;
  std::atomic<bool> has_ended_ = false;
  // These are used only while the program's other calls are held.
  std::optional<PageSaver> saver_;
  ContextId context_;
  uint64_t bytes_written_ = 0;
  uint64_t bytes_scanned_ = 0;
};

}  // namespace culprit
