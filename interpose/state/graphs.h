#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "capture_format/file/trace_writer.h"
#include "driver/driver.h"

namespace culprit {

// A node of an executable graph, as last set. Its body is a BareCall if it does nothing.
struct LiveNode {
  CUgraphNode handle = nullptr;
  StackId stack;
  // Indices among its siblings, which come before it.
  std::vector<uint32_t> after;
  Body body;
  bool enabled = true;
  std::vector<LiveNode> children;
};

// What every launch of one version of a graph needs.
struct GraphVersion {
  GraphLaunch launch;
  // Why it cannot be replayed, if it cannot.
  std::string gap;
  // Each kernel's arguments, as pointers that they may be, and each copy's source on the device.
  std::vector<Address> pointers;
  std::vector<Range> sources;
};

// Executable graphs. A version is written to the trace when it is first launched.
class Graphs {
 public:
  explicit Graphs(TraceWriter& writer) : writer_(writer) {}

  // Remembers the line that made a node of a graph.
  void name_node(CUgraphNode node, StackId stack);
  StackId stack_of(CUgraphNode node);

  void add(CUgraphExec handle, std::vector<LiveNode> nodes);
  void remove(CUgraphExec handle);
  // Takes the work of a graph of the same shape. Nodes keep their handles, and stay disabled.
  void update(CUgraphExec handle, std::vector<LiveNode> nodes);
  void change_node(CUgraphExec handle, CUgraphNode node, const std::function<void(LiveNode&)>& change);

  std::shared_ptr<const GraphVersion> version(CUgraphExec handle);

 private:
  struct Exec {
    GraphExecId id;
    std::vector<LiveNode> nodes;
    // Null after a change.
    std::shared_ptr<const GraphVersion> version;
    uint64_t epoch = 0;
  };

  TraceWriter& writer_;
  std::mutex mutex_;
  std::unordered_map<CUgraphNode, StackId> stacks_;
  std::unordered_map<CUgraphExec, Exec> execs_;
  uint32_t last_exec_ = 0;
  uint32_t last_version_ = 0;
};

// For a node whose whole child graph is set anew.
void take_work(std::vector<LiveNode>& nodes, std::vector<LiveNode> from);

}  // namespace culprit
