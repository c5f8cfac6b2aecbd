#include "interpose/snapshot/snapshot.h"

#include <future>
#include <thread>

#include "base/units.h"
#include "interpose/recorder.h"

namespace culprit {
namespace {

// Any will do, since a sync follows.
constexpr StreamId restoring_stream{1};

// On a thread of its own, because the GPU may be waiting for a call that is held at the gate.
void wait_for_idle_gpu(Call& call, Deadline deadline) {
  std::packaged_task<CUresult()> wait([&recorder = call.recorder, context = call.context_handle] {
    recorder.hide_this_thread();
    cuda().cuCtxSetCurrent(context);
    return cuda().cuCtxSynchronize();
  });
  std::future<CUresult> result = wait.get_future();
  std::thread(std::move(wait)).detach();
  if (result.wait_until(deadline) == std::future_status::timeout) throw_pause_too_long();
  check(result.get(), "waiting for the GPU");
}

std::vector<Operation> live_objects_of(Recorder& recorder) {
  std::vector<Operation> objects;
  recorder.live_objects().for_each([&](const Operation& creation) {
    if (!creation.succeeded() || creation.is<Global>()) return;
    Operation& object = objects.emplace_back(creation);
    object.finished.clear();
    object.sightings.clear();
    object.injected = {};
    if (object.is<Alloc>()) object.stream = {};
  });
  return objects;
}

// Pinned memory is left to the windows at each launch, as in any trace.
std::vector<Range> ranges_to_save(std::span<const Operation> objects) {
  std::vector<Range> ranges;
  uint64_t managed = 0;
  for (const Operation& object : objects) {
    const auto* alloc = object.as<Alloc>();
    if (alloc == nullptr || is_host_memory(alloc->kind)) continue;
    if (alloc->kind == MemoryKind::managed) managed += alloc->range.size;
    if (alloc->kind == MemoryKind::managed || is_readable(alloc->range.begin)) ranges.push_back(alloc->range);
  }
  // Looking at managed memory moves it to the GPU.
  size_t free = 0;
  size_t total = 0;
  check(cuda().cuMemGetInfo(&free, &total), "asking for the GPU's memory");
  if (managed > total) throw NoSnapshot("the program has more managed memory than the GPU holds");
  return ranges;
}

// What the host can write is saved when a launch or a copy points into it, and so must be saved afresh.
void resume_watching(Recorder& recorder, ContextId context, std::span<Operation> snapshot) {
  recorder.host_watcher().remove_all(context);
  for (Operation& object : snapshot) {
    const auto* alloc = object.as<Alloc>();
    if (alloc != nullptr && host_can_write(alloc->kind)) recorder.host_watcher().add(*alloc, object.context);
    if (object.is<StreamCreate>()) recorder.host_buffers().entered(object);
  }
}

}  // namespace

void Snapshots::prepare(Call& call) {
  if (context_ == call.context->id) return;
  const RunningOwnCode own_code(call.thread);
  saver_.emplace(writer_);
  context_ = call.context->id;
}

Snapshots::Sizes Snapshots::take(Call& call, Deadline deadline) {
  Recorder& recorder = call.recorder;
  if (recorder.handles().context_count() != 1) throw NoSnapshot("the program has several contexts");
  wait_for_idle_gpu(call, deadline);

  std::vector<Operation> snapshot = live_objects_of(recorder);
  const std::vector<Range> allocations = ranges_to_save(snapshot);
  const std::vector<Global> variables = recorder.code().variables();
  Sizes sizes;
  Copy restore{saver_->save_allocations(allocations, deadline, writer_.room(), sizes)};
  std::ranges::move(saver_->save_variables(variables), std::back_inserter(restore.transfers));

  const auto add = [&](Body body, StreamId stream = {}) {
    snapshot.push_back({.entered = recorder.next_tick(),
                        .returned = recorder.next_tick(),
                        .thread = call.thread.id,
                        .context = context_,
                        .stream = stream,
                        .body = std::move(body)});
  };
  for (const Global& variable : variables) add(variable);
  // Which bytes had been written is not known, so all count as written.
  for (const Range range : allocations)
    add(Memset{{range.begin, Space::device, range.size}}, restoring_stream);
  if (!restore.transfers.empty()) add(std::move(restore), restoring_stream);
  add(Sync{SyncScope::context});
  if (!writer_.restart_from(snapshot)) throw_no_room();
  resume_watching(recorder, context_, snapshot);
  return sizes;
}

}  // namespace culprit
