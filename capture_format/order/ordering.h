#pragma once

#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "capture_format/operation.h"

namespace culprit {

// An operation, and with it all before it in its stream.
struct Mark {
  StreamId stream;
  OpId operation;
  auto operator<=>(const Mark&) const = default;
};

// A vector clock, sorted by stream. Work that the host knew to be complete is left out, so it stays short
// however many streams the program has had.
using Frontier = std::vector<Mark>;

bool covers(const Frontier& frontier, Mark mark);

// Whether such a stream and the legacy stream wait for each other.
inline bool is_blocking(StreamKind kind) {
  return kind == StreamKind::blocking || kind == StreamKind::per_thread;
}

// Whether the call returns only once its own work, and so all that it follows, is complete.
bool waits_for_itself(const Operation& operation);
// A plain upload from pageable memory returns once its source is staged, and its write may still be pending.
bool waits_for_earlier_work(const Operation& operation);

// CUDA's ordering rules, applied one call at a time; docs/ordering.md lists them.
class Ordering {
 public:
  struct Issue {
    // The work on other streams that a queued operation follows, directly or not. Null if not queued.
    std::shared_ptr<const Frontier> after;
    // The part of `after` that its predecessor in the stream did not already follow.
    Frontier new_waits;
    // What the call's successful return proves complete.
    Frontier awaited;
  };

  // Takes operations in the order of issue, with rising ids.
  Issue issue(const Operation& operation);

  // Called with `awaited` when that call returns.
  void complete(const Frontier& awaited);

  // Adds a place to the stream that waits for nothing but the stream itself.
  Mark append(StreamId stream, OpId operation);

  bool known_complete(Mark mark) const;

 private:
  struct Lane {
    StreamKind kind = StreamKind::non_blocking;
    ContextId context;
    OpId last;
    OpId completed;
    bool destroyed = false;
    std::shared_ptr<const Frontier> after = std::make_shared<Frontier>();
  };

  void enqueue(const Operation& operation, Issue& issue);
  void track_objects(const Operation& operation);
  Frontier awaited_by(const Operation& operation);
  Frontier awaited_by(const Operation& operation, const Sync& sync) const;

  void merge(Frontier& into, const Frontier& from) const;
  void merge_stream(Frontier& into, StreamId stream) const;
  void merge_implicit_waits(Frontier& into, StreamId stream) const;
  void merge_event(Frontier& into, EventId event) const;
  Frontier whole_context(ContextId context) const;
  void forget_if_done(StreamId stream);

  std::unordered_map<StreamId, Lane> lanes_;
  // Streams with work that the host does not know to be complete.
  std::set<StreamId> busy_;
  std::unordered_map<ContextId, StreamId> legacy_streams_;
  std::unordered_map<EventId, Frontier> events_;
  std::unordered_map<Tick, Frontier> queued_host_functions_;
};

}  // namespace culprit
