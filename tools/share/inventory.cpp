#include "tools/share/inventory.h"

#include <algorithm>

#include "base/units.h"
#include "capture_format/data_blobs.h"
#include "tools/share/saved_findings.h"

namespace culprit {
namespace {

constexpr uint64_t most_bytes_looked_at = uint64_t{64} << 20;

// A blob is named by its hash, so those that are all zeros can be told with nothing unpacked.
uint64_t bytes_outside_blanks(const Trace& trace, const std::unordered_set<Hash>& blobs) {
  std::multimap<uint64_t, Hash> by_size;
  for (const Hash blob : blobs) by_size.emplace(trace.blobs.size_of(blob), blob);
  const std::vector<std::byte> zeros(1 << 16);
  Hasher blank;
  uint64_t blank_size = 0;
  uint64_t bytes = 0;
  for (const auto& [size, blob] : by_size) {
    while (blank_size < size) {
      const Bytes more = std::span(zeros).first(std::min<uint64_t>(zeros.size(), size - blank_size));
      blank.add(more);
      blank_size += more.size();
    }
    if (blob != blank.result()) bytes += size;
  }
  return bytes;
}

// Only small blobs are worth unpacking to leave out their zeros.
uint64_t bytes_in(const Trace& trace, const std::unordered_set<Hash>& blobs) {
  if (trace.attachment(attached_no_data)) return bytes_outside_blanks(trace, blobs);
  uint64_t bytes = 0;
  for (const Hash blob : blobs) bytes += trace.blobs.size_of(blob);
  if (!trace.attachment(attached_minimal) || bytes > most_bytes_looked_at) return bytes;
  for (const Hash blob : blobs)
    bytes -= static_cast<uint64_t>(std::ranges::count(trace.blobs.get(blob), std::byte{0}));
  return bytes;
}

}  // namespace

std::unordered_set<Hash> data_blobs_of(const Trace& trace) {
  std::unordered_set<Hash> blobs;
  for (const Operation& operation : trace.operations)
    for_each_data_blob(operation, [&](Hash blob) { blobs.insert(blob); });
  return blobs;
}

std::unordered_set<Hash> code_blobs_of(const Trace& trace) {
  std::unordered_set<Hash> blobs;
  for (const auto& [id, code] : trace.code) blobs.insert(code.cubin);
  return blobs;
}

std::vector<std::string> inventory(const Trace& trace) {
  uint64_t argument_bytes = 0;
  for (const Operation& operation : trace.operations) {
    if (const auto* launch = operation.as<Launch>()) argument_bytes += launch->arguments.size();
  }
  return {
      std::format("your data: {} of buffer contents", format_size(bytes_in(trace, data_blobs_of(trace)))),
      trace.attachment(attached_no_data)
          ? "your values: of the kernels' arguments, only those that point into GPU memory"
          : std::format(
                "your values: {} of kernels' arguments, the values of memsets, and a hash of each readback",
                format_size(argument_bytes)),
      std::format("your code: {} of GPU code", format_size(bytes_in(trace, code_blobs_of(trace)))),
      std::format(
          "your names: {}, {}, the paths of {}, {}, the program {}, the host {} and the GPU's UUID",
          counted(trace.kernels.size(), "kernel", "kernels"),
          counted(trace.stacks.size(), "stack with its source lines", "stacks with their source lines"),
          counted(trace.binaries.size(), "binary", "binaries"),
          counted(trace.nvtx_ranges.size(), "NVTX range or test", "NVTX ranges or tests"),
          trace.process.program, trace.process.host)};
}

void add_saved(const Trace& trace, Ledger& ledger) {
  const auto saved = SavedFindings::in(trace);
  if (!saved) return;
  for (const ProvedFinding& proved : saved->findings) ledger.add(proved.finding);
  for (const std::string& doubt : saved->doubts)
    ledger.doubts.push_back(in_words("when it was packed: " + doubt));
  std::ranges::transform(saved->notes, std::back_inserter(ledger.notes), in_words);
  std::ranges::transform(inventory(trace), std::back_inserter(ledger.notes), in_words);
}

}  // namespace culprit
