#pragma once

#include <map>
#include <shared_mutex>
#include <unordered_map>

#include "capture_format/trace_writer.h"
#include "interpose/stacks/binaries.h"
#include "interpose/stacks/managed.h"

namespace culprit {

struct KnownStack {
  StackId id;
  StackKey key;
};

// Unwinds the calling thread, and writes each distinct stack, binary and NVTX range to the trace once.
class Stacks {
 public:
  explicit Stacks(TraceWriter& writer);
  KnownStack current();
  // None for empty text.
  NvtxId nvtx_range(std::string_view text);

 private:
  struct KnownBinary {
    BinaryId id;
    bool temporary = false;
  };

  size_t before_generated_code(std::span<void* const> addresses);
  KnownStack define(Hash key, std::span<void* const> addresses, std::vector<SourceLine> managed);
  KnownBinary binary_of(const Located& frame);
  std::string exported_name(const Located& frame, BinaryId binary);
  void follow_epoch();

  TraceWriter& writer_;
  std::vector<std::unique_ptr<ManagedRuntime>> runtimes_;

  std::shared_mutex mutex_;
  std::atomic<uint64_t> epoch_ = 0;
  uint32_t last_id_ = 0;
  std::unordered_map<Hash, KnownStack> stacks_;
  std::unordered_map<Hash, NvtxId> nvtx_ranges_;
  std::unordered_map<void*, bool> is_generated_;
  std::map<std::pair<std::string, std::vector<uint8_t>>, KnownBinary> binaries_;
  std::map<Frame, std::string> exported_names_;
};

}  // namespace culprit
