#pragma once

// The shared table: what operations of every segment refer to. trace.capnp says what each field means.

#include <array>
#include <string>
#include <variant>
#include <vector>

#include "capture_format/operation.h"

namespace culprit {

struct Process {
  std::string program;
  std::string host;
  uint32_t pid = 0;
  uint64_t started_unix_nanoseconds = 0;
  uint32_t cuda_version = 0;
  std::string driver;
  bool preloaded = false;
  bool operator==(const Process&) const = default;
};

struct Gpu {
  std::string model;
  std::array<uint8_t, 16> uuid{};
  uint32_t compute_capability = 0;
  bool operator==(const Gpu&) const = default;
};

struct Context {
  ContextId id;
  Gpu gpu;
  bool operator==(const Context&) const = default;
};

struct Api {
  ApiId id;
  std::string name;
  bool operator==(const Api&) const = default;
};

struct Binary {
  BinaryId id;
  std::string path;
  std::vector<uint8_t> build_id;
  bool operator==(const Binary&) const = default;
};

struct Frame {
  BinaryId binary;
  uint64_t offset = 0;
  auto operator<=>(const Frame&) const = default;
};

// Any part may be unknown, and is then empty.
struct SourceLine {
  std::string function;
  std::string file;
  int line = 0;
  bool operator==(const SourceLine&) const = default;
};

struct FrameName {
  uint32_t frame = 0;
  SourceLine source;
  bool operator==(const FrameName&) const = default;
};

struct Stack {
  StackId id;
  std::vector<Frame> frames;
  std::vector<FrameName> names;
  std::vector<SourceLine> managed;
  StackKey key;
  bool operator==(const Stack&) const = default;
};

struct Code {
  CodeId id;
  Hash cubin;
  bool operator==(const Code&) const = default;
};

struct Parameter {
  uint32_t offset = 0;
  uint32_t size = 0;
  bool operator==(const Parameter&) const = default;
};

struct Kernel {
  KernelId id;
  CodeId code;
  std::string name;
  std::vector<Parameter> parameters;
  bool operator==(const Kernel&) const = default;
};

struct HostRange {
  enum class Use { heap, stack, binary };
  Range range;
  Use use{};
  bool operator==(const HostRange&) const = default;
};

struct HostMemory {
  std::vector<HostRange> ranges;
  bool operator==(const HostMemory&) const = default;
};

struct GraphNode {
  StackId stack;
  std::vector<uint32_t> after;
  Body body;
  Tick captured;
  bool operator==(const GraphNode&) const = default;
};

struct Graph {
  static constexpr size_t most_nodes = 500'000;
  GraphId id;
  std::vector<GraphNode> nodes;
  bool operator==(const Graph&) const = default;
};

struct NvtxRange {
  NvtxId id;
  std::string text;
  bool operator==(const NvtxRange&) const = default;
};

struct Health {
  ContextId context;
  std::string unavailable;
  std::optional<uint64_t> corrected_errors;
  std::optional<uint64_t> uncorrected_errors;
  std::optional<uint64_t> retired_pages;
  bool retirement_pending = false;
  // Nothing if they could not be watched.
  std::optional<std::vector<uint32_t>> xids;
  bool operator==(const Health&) const = default;
};

struct Attachment {
  std::string name;
  Hash contents;
  bool operator==(const Attachment&) const = default;
};

using Definition = std::variant<Process, Context, Api, Binary, Stack, Code, Kernel, HostMemory, Graph,
                                NvtxRange, Health, Attachment>;

}  // namespace culprit
