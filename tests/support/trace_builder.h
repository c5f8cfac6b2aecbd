#pragma once

#include <string>

#include "capture_format/trace.h"

namespace culprit::testing {

constexpr Result illegal_address{700};

Bytes bytes_of(std::string_view text);

// Ordinary host memory, which no call allocates.
Region pageable(uint64_t bytes = 256);

// Makes a trace in memory, one call at a time. Each call returns before the next is entered, unless
// `return_now` says otherwise.
class TraceBuilder {
 public:
  TraceBuilder();

  // These apply to the calls that follow. A call in a stream always has that stream's context.
  TraceBuilder& on_thread(uint32_t thread);
  TraceBuilder& in_context(uint32_t context, uint8_t gpu = 0);

  StreamId stream(StreamKind kind = StreamKind::non_blocking);
  OpId destroy(StreamId stream);

  EventId event();
  OpId record(EventId event, StreamId stream);
  OpId wait(StreamId stream, EventId event);
  // Makes `waiter` wait for all that `leader` now holds, with a new event.
  OpId join(StreamId waiter, StreamId leader);

  OpId sync(StreamId stream);
  OpId sync(EventId event);
  OpId sync_context();

  // At an address never used before. Only a pool allocation takes a stream.
  Region alloc(MemoryKind kind = MemoryKind::device, uint64_t bytes = 256, StreamId stream = {});
  OpId free(const Region& region, StreamId stream = {});

  OpId launch(StreamId stream, const std::string& kernel = "kernel",
              const std::vector<Address>& arguments = {});
  // A source on the host is saved as zeros.
  OpId copy(StreamId stream, const Region& from, const Region& to, CallMode mode = CallMode::async);
  // An all-reduce in place, or with `receives` off a send. The next call tells of its bytes, which are
  // sevens.
  OpId collective(StreamId stream, const Region& buffer, bool receives = true);
  OpId memset(StreamId stream, const Region& to, CallMode mode = CallMode::async);

  OpId host_function(StreamId stream);
  OpId start(OpId host_function);
  OpId end(OpId host_function);

  OpId gap(std::string reason, StreamId stream = {});
  OpId call(const std::string& api, Body body, StreamId stream = {});

  // These change an earlier call, and give it back.
  OpId fail(OpId call, Result result = illegal_address);
  // The call was still inside the driver during those made since. Not for one that `creates`.
  OpId return_now(OpId call);
  OpId leave_breadcrumb(OpId work);
  OpId saw_finished(OpId call, OpId work);
  OpId saw(OpId call, OpId copy, Sighting what, std::string_view contents);

  OpId last() const { return OpId{trace_.operations.size()}; }
  Operation& operator[](OpId id) { return trace_.operations.at(id.value - 1); }
  Trace& trace() { return trace_; }
  Hash blob(Bytes bytes);

  // Leaves the builder spent.
  Trace build() { return std::move(trace_); }

 private:
  Tick next_tick() { return Tick{++ticks_}; }
  OpId run(OpId host_function, bool ended);

  Trace trace_;
  ThreadId thread_{1};
  ContextId context_;
  uint64_t ticks_ = 0;
  uint64_t events_ = 0;
  Address next_address_{0x7f0000000000};
  std::map<StreamId, ContextId> stream_contexts_;
  std::map<Address, MemoryKind> kinds_;
  std::map<std::string, ApiId> apis_;
  std::map<std::string, KernelId> kernels_;
};

}  // namespace culprit::testing
