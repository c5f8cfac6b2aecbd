#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <shared_mutex>
#include <unordered_map>

#include "base/recent.h"
#include "capture_format/file/trace_writer.h"
#include "interpose/stacks/binaries.h"
#include "interpose/stacks/managed.h"
#include "interpose/stacks/unwinder.h"

namespace culprit {

// Whose call a stack is.
enum class Caller : uint8_t {
  program,
  pytorch_device_pool,
  // That pool, while it allocates.
  pytorch_device_malloc,
  // Code that it has called then, which is not its own.
  under_pytorch_malloc,
  pytorch_pinned_pool,
  // A libtorch_cuda in which the pinned pool's functions have no names.
  nameless_pytorch,
  nccl,
};

struct KnownStack {
  StackId id;
  StackKey key;
  Caller caller{};
};

// Unwinds the calling thread, and writes each distinct stack, binary and NVTX range to the trace once.
class Stacks {
 public:
  struct ManagedStack {
    std::array<ManagedFrame, 16> frames;
    size_t depth = 0;
  };

  struct LastWalk {
    ManagedStack stack;
    // With those frames marked as sampled.
    Recent<bool, KnownStack> recalled;
  };

  struct PerThread {
    Unwinder unwinder;
    uint64_t code_version = 0;
    Recent<Hash, KnownStack, 256> stacks;
    Recent<void*, bool, 127> generated;
    // For each native stack, the Java frames that last lay under it.
    std::unordered_map<Hash, LastWalk> last_walks;
    // Each walk moves this on, and it may run only so far ahead of the clock.
    std::chrono::steady_clock::time_point walks_paid_until;
  };

  using FindCaller = std::function<Caller(std::span<const Located> frames)>;

  // With `exact`, no frames are sampled: rules that name a site need the same key every time.
  Stacks(TraceWriter& writer, bool exact, FindCaller find_caller);
  [[gnu::noinline]] KnownStack current(PerThread& thread);
  // None for empty text.
  NvtxId nvtx_range(std::string_view text);

 private:
  struct KnownBinary {
    BinaryId id;
    bool temporary = false;
  };

  struct Interned {
    KnownStack known;
    std::vector<BinaryId> binaries;
  };

  void follow_unloads(PerThread& thread);
  void forget_unloaded_binaries();
  KnownStack under_generated_code(ManagedRuntime& runtime, const NativeStack& native, PerThread& thread);
  bool is_generated(void* address, PerThread& thread);
  KnownStack intern(const NativeStack& native, ManagedRuntime* runtime, const ManagedStack& managed,
                    bool sampled, PerThread& thread);
  KnownStack define(Hash key, std::span<void* const> addresses, std::vector<SourceLine> managed);
  KnownBinary binary_of(const Located& frame);
  std::string exported_name(const Located& frame, BinaryId binary);
  uint64_t follow_epoch();

  TraceWriter& writer_;
  bool exact_;
  FindCaller find_caller_;
  std::vector<std::unique_ptr<ManagedRuntime>> runtimes_;

  std::shared_mutex mutex_;
  std::atomic<uint64_t> epoch_ = 0;
  std::atomic<uint64_t> unloads_seen_ = 0;
  // Rises when a binary that was in a stack has been unloaded.
  std::atomic<uint64_t> code_version_ = 0;
  // A frame in each of those that are still loaded, by its load bias.
  std::map<uintptr_t, Located> loaded_;
  uint32_t last_id_ = 0;
  std::unordered_map<Hash, Interned> stacks_;
  std::unordered_map<Hash, NvtxId> nvtx_ranges_;
  std::unordered_map<void*, bool> is_generated_;
  std::map<std::pair<std::string, std::vector<uint8_t>>, KnownBinary> binaries_;
  std::map<Frame, std::string> exported_names_;
  // In the processor's cycles. It changes often, so it is kept apart from what threads only read.
  alignas(64) std::atomic<uint64_t> unloads_counted_at_ = 0;
};

}  // namespace culprit
