#include "interpose/pools/blocks.h"

namespace culprit {
namespace {

// Only a default stream needs a context, and asking for it costs a driver call.
StreamKey key_here(CUstream handle, const Handles& handles, ThreadId thread) {
  const StreamKey key = key_of(handle, {}, thread);
  if (key.handle != CU_STREAM_LEGACY && key.handle != CU_STREAM_PER_THREAD) return key;
  CUcontext current = nullptr;
  cuda().cuCtxGetCurrent(&current);
  const ContextState* context = handles.known_context(current);
  return context != nullptr ? key_of(handle, context->id, thread) : key;
}

}  // namespace

Block block_of(const BlockReport& report, Recorder& recorder, ThreadId thread) {
  Block block{report.event, report.pool, {Address{reinterpret_cast<uintptr_t>(report.address)}, report.size}};
  bool captured = recorder.streams().any_capture();
  if (report.stream) {
    const StreamKey key = key_here(static_cast<CUstream>(*report.stream), recorder.handles(), thread);
    if (const auto stream = recorder.handles().find_stream(key)) {
      block.stream = stream->id;
      captured = captured && is_capturing(key.handle);
    }
  }
  block.for_graph = report.for_graph || (captured && report.event == Block::Event::made);
  return block;
}

}  // namespace culprit
