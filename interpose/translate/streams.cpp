#include "interpose/nccl/driver_calls.h"
#include "interpose/translate/step.h"

namespace culprit {
namespace {

using Action = EventCall::Action;

StreamCreate stream_with(unsigned flags, int priority) {
  return {(flags & CU_STREAM_NON_BLOCKING) != 0 ? StreamKind::non_blocking : StreamKind::blocking, priority};
}

void creating_stream(Call& call, const cuStreamCreate_params& p) {
  call.operation.body = stream_with(p.Flags, 0);
}

void creating_with_priority(Call& call, const cuStreamCreateWithPriority_params& p) {
  call.operation.body = stream_with(p.flags, p.priority);
}

constexpr auto created_stream = [](Call& call, const auto& p) {
  if (call.context == nullptr) return;
  add_stream(call, {*p.phStream}, *call.operation.as<StreamCreate>());
  // Adding it recorded it.
  call.operation.body = BareCall{};
  call.keep = Call::Keep::if_fatal;
};

void destroying_stream(Call& call, const cuStreamDestroy_v2_params& p) {
  const StreamKey key{p.hStream};
  call.operation.body = StreamDestroy{};
  if (const auto stream = call.recorder.handles().find_stream(key)) {
    call.operation.stream = stream->id;
    call.recorder.handles().forget_stream(key);
    call.recorder.live_objects().remove(stream->id);
    call.recorder.stream_polls().forget(stream->id);
  }
}

constexpr auto syncing_stream = [](Call& call, const auto& p) {
  call.recorder.streams().use(call, p.hStream);
  call.at_return = nullptr;
  call.operation.body = Sync{SyncScope::stream};
};

// Gives a query its basis when it returns. A flight trace, which is never checked for races, goes without.
template <class Id>
void ask_about(Call& call, Polls<Id>& polls, Id id) {
  if (!call.recorder.saves_code() || call.keep == Call::Keep::never) return;
  call.at_return = [&call, &polls, id](bool ready) {
    const ThreadId thread = call.thread.id;
    if (!ready) return polls.not_ready(id, thread);
    auto* sync = std::get_if<Sync>(&call.operation.body);
    if (sync == nullptr) return;
    sync->basis = polls.was_not_ready(id, thread) ? Sync::Basis::polled : Sync::Basis::first_query;
    sync->basis = basis_of_librarys_query(call).value_or(sync->basis);
    if (call.recorder.pytorch().records_blocks_of(call.recorder.stack_of(call).caller))
      sync->basis = Sync::Basis::pools_query;
    // The next question is about later work.
    if constexpr (std::is_same_v<Id, StreamId>) polls.forget(id, thread);
  };
}

void querying_stream(Call& call, const cuStreamQuery_params& p) {
  syncing_stream(call, p);
  ask_about(call, call.recorder.stream_polls(), call.operation.stream);
}

void waiting_for_stream(Call& call, const cuStreamSynchronize_params& p) {
  syncing_stream(call, p);
  if (call.recorder.saves_code()) call.recorder.stream_polls().forget(call.operation.stream, call.thread.id);
}

// These change no bytes, but in the legacy stream they order the blocking streams as any work does.
constexpr auto taking_place_in_stream = [](Call& call, const auto& p) {
  call.recorder.streams().use(call, p.hStream);
  call.at_return = nullptr;
};

void syncing_current_context(Call& call, const void*) { call.operation.body = Sync{SyncScope::context}; }

void syncing_context(Call& call, const cuCtxSynchronize_v2_params& p) {
  call.operation.body = Sync{SyncScope::context};
  if (p.ctx == nullptr) return;
  const ContextState* context = call.recorder.handles().known_context(p.ctx);
  call.operation.context = context != nullptr ? context->id : ContextId{};
}

void creating_event(Call& call, const cuEventCreate_params&) {
  call.operation.body = EventCall{Action::create};
}

void created_event(Call& call, const cuEventCreate_params& p) {
  call.operation.body = EventCall{Action::create, call.recorder.handles().add_event(*p.phEvent)};
}

void destroying_event(Call& call, const cuEventDestroy_v2_params& p) {
  const EventId event = call.recorder.handles().event(p.hEvent);
  call.operation.body = EventCall{Action::destroy, event};
  call.recorder.handles().forget_event(p.hEvent);
  call.recorder.live_objects().remove(event);
  call.recorder.event_polls().forget(event);
}

template <Action action>
constexpr auto queuing_event = [](Call& call, const auto& p) {
  call.recorder.streams().use(call, p.hStream);
  // A captured event adds no node, so its stack must not replace the last node's.
  call.at_return = nullptr;
  Handles& handles = call.recorder.handles();
  const EventId event = handles.event(p.hEvent);
  call.operation.body = EventCall{action, event};
  if (action == Action::wait) {
    if (handles.is_captured(p.hEvent)) call.keep = Call::Keep::never;
    return;
  }
  if (call.recorder.saves_code()) call.recorder.event_polls().forget(event);
  bool captured = call.keep == Call::Keep::never;
  // An external record becomes a node, which records the event at each launch.
  if constexpr (requires { p.flags; }) captured &= (p.flags & CU_EVENT_RECORD_EXTERNAL) == 0;
  handles.set_captured(p.hEvent, captured);
};

constexpr auto syncing_event = [](Call& call, const auto& p) {
  call.operation.body = Sync{SyncScope::event, {call.recorder.handles().event(p.hEvent)}};
};

void querying_event(Call& call, const cuEventQuery_params& p) {
  syncing_event(call, p);
  ask_about(call, call.recorder.event_polls(), call.operation.as<Sync>()->events.front());
}

// It succeeds only when both events are complete.
constexpr auto timing_events = [](Call& call, const auto& p) {
  const Handles& handles = call.recorder.handles();
  call.operation.body = Sync{SyncScope::event, {handles.event(p.hStart), handles.event(p.hEnd)}};
  ask_about(call, call.recorder.event_polls(), call.operation.as<Sync>()->events.back());
};

void set_capturing(const Call& call, CUstream handle, bool capturing) {
  call.recorder.streams().set_capturing(key_of(call, handle), capturing);
}

constexpr auto beginning_capture = [](Call& call, const auto&) {
  call.recorder.streams().expect_captures();
  call.keep = Call::Keep::if_fatal;
};

// The capture is followed all the same, since a breadcrumb in it would no longer match the graph.
void beginning_recapture(Call& call, const cuStreamBeginRecaptureToGraph_params&) {
  call.recorder.streams().expect_captures();
  call.operation.body = Gap{"a graph that is captured again cannot be replayed"};
}

constexpr auto began_capture = [](Call& call, const auto& p) { set_capturing(call, p.hStream, true); };

// A capture that has gone wrong ends too, with an error.
void ending_capture(Call& call, const cuStreamEndCapture_params& p) {
  call.keep = Call::Keep::if_fatal;
  call.at_return = [&call, stream = p.hStream](bool) { set_capturing(call, stream, false); };
}

template <bool on>
void switching_profiler(Call& call, const void*) {
  call.keep = Call::Keep::if_fatal;
  if (CaptureWindow* window = call.recorder.window()) window->profiler_switched(on);
}

constexpr std::array table{
    CULPRIT_ON_BOTH(cuStreamCreate, creating_stream, created_stream),
    CULPRIT_ON_BOTH(cuStreamCreateWithPriority, creating_with_priority, created_stream),
    CULPRIT_ON_ENTRY(cuStreamDestroy_v2, destroying_stream),
    CULPRIT_ON_ENTRY(cuStreamSynchronize, waiting_for_stream),
    CULPRIT_ON_ENTRY(cuStreamQuery, querying_stream),
    CULPRIT_ON_ENTRY(cuStreamAttachMemAsync, taking_place_in_stream),
    CULPRIT_ON_ENTRY(cuMemPrefetchAsync, taking_place_in_stream),
    CULPRIT_ON_ENTRY(cuMemPrefetchAsync_v2, taking_place_in_stream),
    CULPRIT_ON_ENTRY(cuMemPrefetchBatchAsync, taking_place_in_stream),
    Translation{"cuCtxSynchronize", syncing_current_context},
    CULPRIT_ON_ENTRY(cuCtxSynchronize_v2, syncing_context),
    CULPRIT_ON_BOTH(cuEventCreate, creating_event, created_event),
    CULPRIT_ON_ENTRY(cuEventDestroy_v2, destroying_event),
    CULPRIT_ON_ENTRY(cuEventRecord, queuing_event<Action::record>),
    CULPRIT_ON_ENTRY(cuEventRecordWithFlags, queuing_event<Action::record>),
    CULPRIT_ON_ENTRY(cuStreamWaitEvent, queuing_event<Action::wait>),
    CULPRIT_ON_ENTRY(cuEventSynchronize, syncing_event),
    CULPRIT_ON_ENTRY(cuEventQuery, querying_event),
    CULPRIT_ON_ENTRY(cuEventElapsedTime, timing_events),
    CULPRIT_ON_ENTRY(cuEventElapsedTime_v2, timing_events),
    CULPRIT_ON_BOTH(cuStreamBeginCapture, beginning_capture, began_capture),
    CULPRIT_ON_BOTH(cuStreamBeginCapture_v2, beginning_capture, began_capture),
    CULPRIT_ON_BOTH(cuStreamBeginCaptureToGraph, beginning_capture, began_capture),
    CULPRIT_ON_BOTH(cuStreamBeginRecaptureToGraph, beginning_recapture, began_capture),
    CULPRIT_ON_ENTRY(cuStreamEndCapture, ending_capture),
    Translation{"cuProfilerStart", switching_profiler<true>},
    Translation{"cuProfilerStop", switching_profiler<false>},
};

}  // namespace

std::span<const Translation> stream_translations() { return table; }

}  // namespace culprit
