#pragma once

#include <filesystem>
#include <map>
#include <unordered_map>

#include "base/mapped_file.h"
#include "capture_format/definitions.h"
#include "capture_format/file/blob_store.h"
#include "capture_format/operation.h"

namespace culprit {

// Where an operation lies among these, which must hold it and be in order. That is its number less one,
// unless some are left out.
size_t position_in(std::span<const Operation> operations, OpId id);

// Which GPU's part of a trace is in hand, where it has work on several (replay/model/gpu_parts.h).
struct GpuPart {
  GpuId gpu;
  uint32_t gpus = 0;
  // False if it is the first only because none was asked for.
  bool was_chosen = false;
};

// A trace in memory. Every id and blob that an operation refers to is present.
struct Trace {
  std::filesystem::path path;
  TraceId id;
  Process process;
  // In the order of issue, with each graph launch followed by its nodes. Whatever was lost stands as a Gap
  // where the loss begins.
  std::vector<Operation> operations;
  // How many the reader passed over. Zero unless the trace is abridged (file/abridged.h).
  uint64_t left_out = 0;
  std::optional<GpuPart> part;

  std::map<ContextId, Context> contexts;
  std::unordered_map<ApiId, Api> apis;
  std::unordered_map<BinaryId, Binary> binaries;
  std::unordered_map<StackId, Stack> stacks;
  std::unordered_map<CodeId, Code> code;
  std::unordered_map<KernelId, Kernel> kernels;
  std::unordered_map<GraphId, Graph> graphs;
  std::unordered_map<NvtxId, NvtxRange> nvtx_ranges;
  // These two are empty unless the process met a fatal error.
  HostMemory host_memory;
  std::map<ContextId, Health> health;
  // What was recorded in flight mode cannot be replayed.
  bool starts_in_flight_mode = false;
  bool ends_in_flight_mode = false;
  bool starts_from_snapshot = false;
  std::map<std::string, Hash, std::less<>> attachments;
  BlobStore blobs;
  MappedFile file;

  const Operation& operator[](OpId operation) const {
    return operations[left_out == 0 ? operation.value - 1 : position_in(operations, operation)];
  }
  // With those that are left out, so also the highest number.
  uint64_t operation_count() const { return operations.size() + left_out; }
  std::span<const Operation> operations_after(OpId operation) const {
    return std::span(operations).subspan(position_in(operations, operation) + 1);
  }

  // The operation that another refers to by its entry tick, or null if it was lost.
  const Operation* entered_at(Tick tick) const;

  // Null if there is none.
  const Operation* first_fatal_error() const;

  // Work, other than that with which a snapshot restores memory.
  bool is_programs_work(const Operation& operation) const;

  std::string_view api_name(const Operation& operation) const;
  std::optional<std::string_view> attachment(std::string_view name) const;
};

// The reason of the gap that follows a capture window. Nothing was lost there that the user wanted.
constexpr std::string_view end_of_window = "the capture window ended";

// The names of attachments. The last two say what they do by being there.
constexpr const char* attached_findings = "findings";
constexpr const char* attached_footprints = "footprints";
constexpr const char* attached_no_data = "no-data";
constexpr const char* attached_minimal = "minimal";

// Throws BadInput, with the path and the cause in one line. A torn tail is no error: it becomes a gap.
Trace read_trace(const std::filesystem::path& path);

// Whether the file begins as a trace does.
bool is_trace(const std::filesystem::path& path);

// For the report of a fault: only the last segments, with no buffer contents and no code.
Trace read_end_of_trace(const std::filesystem::path& path, uint64_t segments);

// A vector with one element for each operation of a trace.
template <class Value>
class PerOperation {
 public:
  explicit PerOperation(size_t operations, const Value& initial = {}) : values_(operations + 1, initial) {}
  // This one also serves an abridged trace. The operations must outlive it.
  explicit PerOperation(std::span<const Operation> operations) : values_(operations.size() + 1) {
    if (!operations.empty() && operations.back().id.value != operations.size()) abridged_ = operations;
  }
  decltype(auto) operator[](OpId operation) { return values_[index_of(operation)]; }
  decltype(auto) operator[](OpId operation) const { return values_[index_of(operation)]; }

 private:
  // "No operation" has the first element.
  size_t index_of(OpId operation) const {
    return abridged_.empty() || !operation ? operation.value : position_in(abridged_, operation) + 1;
  }

  std::vector<Value> values_;
  std::span<const Operation> abridged_;
};

}  // namespace culprit
