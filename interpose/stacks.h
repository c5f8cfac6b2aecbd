#pragma once

#include <map>
#include <shared_mutex>
#include <unordered_map>

#include "capture_format/trace_writer.h"

namespace culprit {

// Unwinds the calling thread, and writes each distinct stack, binary and NVTX range to the trace once.
class Stacks {
 public:
  explicit Stacks(TraceWriter& writer) : writer_(writer) {}
  StackId current();
  // None for empty text.
  NvtxId nvtx_range(std::string_view text);

 private:
  StackId define(Hash key, std::span<void* const> addresses);

  TraceWriter& writer_;
  std::shared_mutex mutex_;
  std::unordered_map<Hash, StackId> stacks_;
  std::unordered_map<Hash, NvtxId> nvtx_ranges_;
  std::map<std::pair<std::string, std::vector<uint8_t>>, BinaryId> binaries_;
};

}  // namespace culprit
