#include "interpose/state/handles.h"

namespace culprit {
namespace {

void retire_slot(const StreamState& stream) {
  if (stream.slot != nullptr) stream.context->breadcrumbs.retire(*stream.slot);
}

}  // namespace

ContextState* Handles::known_context(CUcontext handle) const {
  const std::shared_lock lock(mutex_);
  const auto found = contexts_.find(handle);
  return found == contexts_.end() ? nullptr : found->second;
}

ContextState* Handles::context(CUcontext current) {
  if (current == nullptr) return nullptr;
  if (ContextState* known = known_context(current)) return known;

  const std::scoped_lock adding(adding_);
  if (ContextState* known = known_context(current)) return known;
  CUdevice device = 0;
  // Fails for a context that was destroyed while current.
  if (cuda().cuCtxGetDevice(&device) != CUDA_SUCCESS) return nullptr;
  auto state = std::make_unique<ContextState>();
  state->id = ContextId{static_cast<uint32_t>(all_contexts_.size() + 1)};
  state->handle = current;
  state->gpu = describe_gpu(device);
  writer_.define(Context{state->id, state->gpu});
  const std::scoped_lock lock(mutex_);
  if (!all_contexts_.empty() && all_contexts_.front()->gpu.uuid != state->gpu.uuid) has_several_gpus_ = true;
  return contexts_[current] = all_contexts_.emplace_back(std::move(state)).get();
}

size_t Handles::context_count() const {
  const std::shared_lock lock(mutex_);
  return contexts_.size();
}

void Handles::forget_context(CUcontext handle) {
  const std::scoped_lock lock(mutex_);
  ++version_;
  const auto context = contexts_.extract(handle);
  if (context) {
    std::erase_if(streams_, [&](const auto& stream) { return stream.second.context == context.mapped(); });
  }
}

void Handles::report_all_breadcrumbs(std::vector<Breadcrumb>& finished) const {
  const std::shared_lock lock(mutex_);
  for (const auto& context : all_contexts_) context->breadcrumbs.report_all(finished);
}

std::vector<Breadcrumb> Handles::unfinished_breadcrumbs() const {
  const std::shared_lock lock(mutex_);
  std::vector<Breadcrumb> unfinished;
  for (const auto& [handle, context] : contexts_) context->breadcrumbs.report_unfinished(unfinished);
  return unfinished;
}

std::vector<BusyStream> Handles::busy_streams() const {
  const std::shared_lock lock(mutex_);
  std::vector<BusyStream> busy;
  for (const auto& [handle, context] : contexts_) context->breadcrumbs.report_busy(busy);
  return busy;
}

std::optional<StreamState> Handles::find_stream(const StreamKey& key) const {
  const std::shared_lock lock(mutex_);
  const auto found = streams_.find(key);
  if (found == streams_.end()) return std::nullopt;
  return found->second;
}

StreamState Handles::add_stream(const StreamKey& key, ContextState& context,
                                const std::function<void(StreamId)>& announce) {
  const std::scoped_lock adding(adding_);
  if (const auto known = find_stream(key)) return *known;
  const StreamId id{++last_stream_};
  announce(id);
  const StreamState stream{id, &context, context.breadcrumbs.claim(id)};
  const std::scoped_lock lock(mutex_);
  return streams_[key] = stream;
}

void Handles::forget_stream(const StreamKey& key) {
  const std::scoped_lock lock(mutex_);
  ++version_;
  if (const auto stream = streams_.extract(key)) retire_slot(stream.mapped());
}

std::vector<StreamId> Handles::forget_streams_of(ThreadId thread) {
  const std::scoped_lock lock(mutex_);
  std::vector<StreamId> forgotten;
  std::erase_if(streams_, [&](const auto& stream) {
    if (stream.first.thread != thread) return false;
    retire_slot(stream.second);
    forgotten.push_back(stream.second.id);
    return true;
  });
  return forgotten;
}

EventId Handles::event(CUevent handle) const {
  const std::shared_lock lock(mutex_);
  const auto found = events_.find(handle);
  return found == events_.end() ? EventId{} : found->second;
}

EventId Handles::add_event(CUevent handle) {
  const std::scoped_lock lock(mutex_);
  return events_[handle] = EventId{++last_event_};
}

void Handles::forget_event(CUevent handle) {
  const std::scoped_lock lock(mutex_);
  events_.erase(handle);
  captured_events_.erase(handle);
}

void Handles::set_captured(CUevent handle, bool captured) {
  const std::scoped_lock lock(mutex_);
  if (captured) {
    captured_events_.insert(handle);
  } else {
    captured_events_.erase(handle);
  }
}

bool Handles::is_captured(CUevent handle) const {
  const std::shared_lock lock(mutex_);
  return captured_events_.contains(handle);
}

}  // namespace culprit
