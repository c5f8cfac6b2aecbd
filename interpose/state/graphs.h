#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "capture_format/file/trace_writer.h"
#include "driver/driver.h"

namespace culprit {

// The line that made a node, and when the node was last given its arguments.
struct NodeOrigin {
  StackId stack;
  Tick captured;
};

// A node of an executable graph, as last set. Its body is a BareCall if it does nothing.
struct LiveNode {
  CUgraphNode handle = nullptr;
  NodeOrigin origin;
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

  // For the nodes of graphs that are not executable.
  void set_origin(CUgraphNode node, NodeOrigin origin);
  NodeOrigin origin_of(CUgraphNode node);
  // The driver gives its handle to a later node.
  void forget_origin(CUgraphNode node);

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
  std::unordered_map<CUgraphNode, NodeOrigin> origins_;
  std::unordered_map<CUgraphExec, Exec> execs_;
  uint32_t last_exec_ = 0;
  uint32_t last_version_ = 0;
};

// For a node whose whole child graph is set anew.
void take_work(std::vector<LiveNode>& nodes, std::vector<LiveNode> from);

}  // namespace culprit
