#include "interpose/call_streams.h"

#include "interpose/recorder.h"

namespace culprit {
namespace {

// For a stream whose creation was not seen. Nothing if the handle is not a stream's.
std::optional<StreamKind> kind_of(CUstream handle) {
  if (handle == CU_STREAM_LEGACY) return StreamKind::legacy;
  if (handle == CU_STREAM_PER_THREAD) return StreamKind::per_thread;
  unsigned flags = 0;
  if (cuda().cuStreamGetFlags(handle, &flags) != CUDA_SUCCESS) return std::nullopt;
  return (flags & CU_STREAM_NON_BLOCKING) != 0 ? StreamKind::non_blocking : StreamKind::blocking;
}

// What the stream would now make a new node follow is the node that this call added, if it added one.
void name_captured_node(const Call& call) {
  CUstream handle = call.stream_key.handle;
  CUstreamCaptureStatus status{};
  const CUgraphNode* last = nullptr;
  const CUgraphEdgeData* edges = nullptr;
  size_t count = 0;
  if (cuda().cuStreamGetCaptureInfo(handle, &status, nullptr, nullptr, &last, &edges, &count) ==
          CUDA_SUCCESS &&
      count == 1) {
    call.recorder.graphs().set_origin(*last, {call.recorder.current_stack().id, call.operation.entered});
  }
}

}  // namespace

bool is_capturing(CUstream handle) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuda().cuStreamIsCapturing(handle, &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

StreamKey key_of(CUstream handle, ContextId context, ThreadId thread) {
  if (handle == nullptr || handle == CU_STREAM_LEGACY) return {CU_STREAM_LEGACY, context};
  if (handle == CU_STREAM_PER_THREAD) return {handle, context, thread};
  return {handle};
}

StreamKey key_of(const Call& call, CUstream handle) {
  if (handle == nullptr && call.per_thread_default) handle = CU_STREAM_PER_THREAD;
  return key_of(handle, call.operation.context, call.thread.id);
}

void CallStreams::set_capturing(const StreamKey& key, bool capturing) {
  const std::scoped_lock lock(mutex_);
  if (capturing) {
    capturing_.insert(key);
  } else {
    capturing_.erase(key);
  }
  any_capture_ = !capturing_.empty();
}

void CallStreams::use(Call& call, CUstream handle) const {
  call.stream_key = key_of(call, handle);
  if (captures_expected_ && is_capturing(call.stream_key.handle)) {
    call.keep = Call::Keep::never;
    call.at_return = [&call](bool succeeded) {
      if (succeeded) name_captured_node(call);
    };
    return;
  }
  const Handles& handles = call.recorder.handles();
  call.stream = call.thread.stream.get(call.stream_key, 0, handles.version(),
                                       [&] { return handles.find_stream(call.stream_key); });
  if (!call.stream && call.context != nullptr) {
    if (const auto kind = kind_of(call.stream_key.handle)) {
      call.stream = add_stream(call, call.stream_key, {*kind});
    }
  }
  if (!call.stream) return;
  call.context = call.stream->context;
  call.operation.context = call.context->id;
  call.operation.stream = call.stream->id;
}

StreamState add_stream(Call& call, const StreamKey& key, StreamCreate create) {
  Recorder& recorder = call.recorder;
  const bool called_for = call.operation.is<StreamCreate>();
  const StackId stack = recorder.stack_of(call).id;
  return recorder.handles().add_stream(key, *call.context, [&](StreamId id) {
    recorder.record_now({.api = called_for ? call.operation.api : ApiId{},
                         .stack = stack,
                         .context = call.context->id,
                         .stream = id,
                         .body = create});
  });
}

}  // namespace culprit
