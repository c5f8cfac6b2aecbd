#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <shared_mutex>
#include <unordered_map>

#include "capture_format/file/trace_writer.h"
#include "interpose/breadcrumbs.h"

namespace culprit {

struct ContextState {
  ContextId id;
  CUcontext handle = nullptr;
  Gpu gpu;
  Breadcrumbs breadcrumbs;
  std::atomic<bool> health_watched = false;
};

struct StreamState {
  StreamId id;
  ContextState* context = nullptr;
  Breadcrumbs::Slot* slot = nullptr;
};

// Names a stream. Default streams are told apart by their context, and per-thread ones by their thread too.
struct StreamKey {
  CUstream handle = nullptr;
  ContextId context;
  ThreadId thread;
  auto operator<=>(const StreamKey&) const = default;
};

// The lasting ids behind CUDA's context, stream and event handles.
class Handles {
 public:
  explicit Handles(TraceWriter& writer) : writer_(writer) {}

  // Rises when a context or stream is forgotten.
  uint64_t version() const { return version_; }

  // Takes the calling thread's current context, or null. A state is never freed.
  ContextState* context(CUcontext current);
  ContextState* known_context(CUcontext handle) const;
  size_t context_count() const;
  bool has_several_gpus() const { return has_several_gpus_; }
  void forget_context(CUcontext handle);
  void report_all_breadcrumbs(std::vector<Breadcrumb>& finished) const;
  std::vector<Breadcrumb> unfinished_breadcrumbs() const;
  std::vector<BusyStream> busy_streams() const;

  std::optional<StreamState> find_stream(const StreamKey& key) const;
  // Calls `announce` before any other thread can find the stream.
  StreamState add_stream(const StreamKey& key, ContextState& context,
                         const std::function<void(StreamId)>& announce);
  void forget_stream(const StreamKey& key);
  std::vector<StreamId> forget_streams_of(ThreadId thread);

  EventId event(CUevent handle) const;
  EventId add_event(CUevent handle);
  void forget_event(CUevent handle);
  // Whether its latest record was captured into a graph, so that a wait for it is only an edge there.
  void set_captured(CUevent handle, bool captured);
  bool is_captured(CUevent handle) const;

 private:
  TraceWriter& writer_;
  std::atomic<uint64_t> version_ = 0;
  std::atomic<bool> has_several_gpus_ = false;
  alignas(64) mutable std::shared_mutex mutex_;
  std::vector<std::unique_ptr<ContextState>> all_contexts_;
  std::unordered_map<CUcontext, ContextState*> contexts_;
  std::map<StreamKey, StreamState> streams_;
  std::unordered_map<CUevent, EventId> events_;
  std::set<CUevent> captured_events_;
  uint64_t last_event_ = 0;

  // Serialises adding, which calls the driver and writes to the trace, without holding up look-ups.
  // A library's constructor may wait for it, so nothing under it may take the loader's lock.
  std::mutex adding_;
  uint32_t last_stream_ = 0;
};

}  // namespace culprit
