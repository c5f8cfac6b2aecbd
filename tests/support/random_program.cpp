#include "tests/support/random_program.h"

#include <set>

#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

class Generator {
 public:
  explicit Generator(uint64_t seed) : seed_(seed) {
    for (const uint32_t context : {2U, 1U}) {
      if (context == 2 && draw(3) != 0) continue;
      program_.in_context(context);
      add_stream(StreamKind::legacy);
      for (uint64_t count = 1 + draw(3); count != 0; --count) add_stream(any_created_kind());
    }
    add_stream(StreamKind::non_blocking);
    events_ = {program_.event(), program_.event(), program_.event()};
    regions_ = {program_.alloc(), program_.alloc(), program_.alloc(MemoryKind::pinned), pageable()};
  }

  Trace finish(int calls) && {
    for (int call = 0; call < calls; ++call) step();
    end_host_function();
    return program_.build();
  }

 private:
  uint64_t draw(uint64_t below) { return seeded_draw(seed_, ++draws_) % below; }
  template <class Item>
  Item pick(const std::vector<Item>& items) {
    return items[draw(items.size())];
  }
  StreamKind any_created_kind() {
    return pick<StreamKind>({StreamKind::non_blocking, StreamKind::blocking, StreamKind::per_thread});
  }

  void add_stream(StreamKind kind) {
    streams_.push_back(program_.stream(kind));
    kinds_[streams_.back()] = kind;
  }

  void step() {
    const StreamId stream = pick(streams_);
    const uint64_t choice = draw(100);
    if (choice < 31) {
      program_.launch(stream);
    } else if (choice < 33) {
      program_.call("cuMemPrefetchAsync", BareCall{}, stream);
    } else if (choice < 34) {
      end_host_function();
      program_.call("cuCtxSetLimit", SetLimit{static_cast<uint32_t>(draw(2)), 2048});
    } else if (choice < 56) {
      use_event(stream);
    } else if (choice < 66) {
      move_bytes(stream);
    } else if (choice < 76) {
      wait_on_host(stream);
    } else if (choice < 86) {
      advance_host_function(stream);
    } else if (choice < 90) {
      allocate_and_free(stream);
    } else if (choice < 92) {
      replace(stream);
    } else if (choice < 94) {
      program_.fail(draw(2) == 0 ? program_.sync(stream) : program_.launch(stream), Result{1});
    } else {
      overlap(stream);
    }
  }

  void use_event(StreamId stream) {
    const EventId event = pick(events_);
    if (draw(2) == 0) {
      program_.record(event, stream);
      if (is_held(stream)) held_events_.insert(event);
    } else {
      program_.wait(stream, event);
      if (held_events_.contains(event)) hold(stream);
    }
  }

  void move_bytes(StreamId stream) {
    if (is_held(stream)) end_host_function();
    const auto mode =
        pick<CallMode>({CallMode::async, CallMode::async, CallMode::plain, CallMode::synchronous});
    const Region to = pick(regions_);
    if (to.space != Space::pageable && draw(3) == 0) {
      program_.memset(stream, to, mode);
    } else {
      program_.copy(stream, pick(regions_), to, mode);
    }
  }

  OpId wait_on_host(StreamId stream) {
    const uint64_t choice = draw(8);
    const EventId event = pick(events_);
    if (choice == 0 || (choice < 4 ? held_events_.contains(event) : is_held(stream))) end_host_function();
    if (choice == 0) return program_.sync_context();
    return choice < 4 ? program_.sync(event) : program_.sync(stream);
  }

  void allocate_and_free(StreamId stream) {
    const auto kind =
        pick<MemoryKind>({MemoryKind::pool, MemoryKind::pool, MemoryKind::device, MemoryKind::pinned});
    const bool pooled = kind == MemoryKind::pool;
    if (!pooled) end_host_function();
    const Region region = program_.alloc(kind, 256, pooled ? stream : StreamId{});
    program_.free(region, pooled && draw(2) == 0 ? stream : StreamId{});
  }

  void replace(StreamId stream) {
    if (kinds_[stream] == StreamKind::legacy) return;
    program_.destroy(stream);
    std::erase(streams_, stream);
    add_stream(any_created_kind());
  }

  // A second thread enters a call, or returns from the one that it is in.
  void overlap(StreamId stream) {
    if (open_call_) {
      program_.return_now(std::exchange(open_call_, {}));
      return;
    }
    program_.on_thread(2);
    open_call_ = draw(3) == 0 ? program_.launch(stream) : wait_on_host(stream);
    program_.on_thread(1);
  }

  void advance_host_function(StreamId stream) {
    if (!host_function_) {
      host_function_ = program_.host_function(stream);
      hold(stream);
    } else if (!std::exchange(started_, true)) {
      program_.start(host_function_);
    } else {
      end_host_function();
    }
  }

  void end_host_function() {
    if (!host_function_) return;
    if (!std::exchange(started_, false)) program_.start(host_function_);
    program_.end(std::exchange(host_function_, {}));
    held_streams_.clear();
    held_events_.clear();
  }

  // No call may wait for a host function that has yet to end. This errs towards "it might".
  bool is_held(StreamId stream) { return held_streams_.contains(group_of(stream)); }
  void hold(StreamId stream) { held_streams_.insert(group_of(stream)); }
  StreamId group_of(StreamId stream) {
    return kinds_[stream] == StreamKind::non_blocking ? stream : StreamId{};
  }

  uint64_t seed_;
  uint64_t draws_ = 0;
  TraceBuilder program_;
  std::vector<StreamId> streams_;
  std::map<StreamId, StreamKind> kinds_;
  std::vector<EventId> events_;
  std::vector<Region> regions_;
  OpId open_call_;
  OpId host_function_;
  bool started_ = false;
  std::set<StreamId> held_streams_;
  std::set<EventId> held_events_;
};

}  // namespace

Trace random_program(uint64_t seed, int calls) { return Generator(seed).finish(calls); }

}  // namespace culprit::testing
