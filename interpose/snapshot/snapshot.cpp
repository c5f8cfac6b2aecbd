#include "interpose/snapshot/snapshot.h"

#include <future>
#include <thread>

#include "base/units.h"
#include "interpose/recorder.h"

namespace culprit {
namespace {

// Filling a file's pages is what takes the time.
constexpr size_t writing_threads = 8;
// Any will do, since a sync follows.
constexpr StreamId restoring_stream{1};

[[noreturn]] void throw_no_room() { throw NoSnapshot("the trace has no room for it"); }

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

std::vector<Range> pages_of(std::span<const Range> ranges) {
  std::vector<Range> pages;
  for (const Range range : ranges) {
    for (Address begin = range.begin; begin < range.end(); begin = begin + PageReader::page_size) {
      pages.push_back({begin, std::min(PageReader::page_size, range.end() - begin)});
    }
  }
  return pages;
}

Transfer upload(Range to, Hash contents) {
  return {{{}, Space::pageable, to.size}, {to.begin, Space::device, to.size}, contents, true};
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

void throw_pause_too_long() { throw NoSnapshot("it would pause the program for longer than --max-pause"); }

std::vector<Hash> Snapshots::save(std::span<const Range> pages, Deadline deadline) {
  std::vector<Hash> names(pages.size());
  for (size_t first = 0; first < pages.size(); first += PageReader::pages_at_once) {
    if (std::chrono::steady_clock::now() > deadline) throw_pause_too_long();
    const std::vector<Bytes> contents =
        reader_->read(pages.subspan(first, std::min(PageReader::pages_at_once, pages.size() - first)));
    const auto write_share = [&](size_t share) {
      for (size_t index = share; index < contents.size(); index += writing_threads) {
        const auto name = writer_.pages().save(contents[index]);
        if (!name) throw_no_room();
        names[first + index] = *name;
      }
    };
    std::vector<std::future<void>> shares;
    for (size_t share = 0; share < std::min(writing_threads, contents.size()); ++share) {
      shares.push_back(std::async(std::launch::async, write_share, share));
    }
    for (std::future<void>& share : shares) share.get();
  }
  return names;
}

std::vector<Transfer> Snapshots::save_allocations(std::span<const Range> allocations, Deadline deadline,
                                                  Sizes& sizes) {
  const std::vector<Range> pages = pages_of(allocations);
  std::vector<Hash> keys = reader_->fingerprints(pages);
  std::unordered_map<Hash, Hash> wanted;
  std::vector<Range> changed;
  std::vector<Hash> changed_keys;
  for (size_t index = 0; index < pages.size(); ++index) {
    Hash& key = keys[index];
    if (key == Hash{}) continue;
    // Zeros at a page's end leave no mark on its fingerprint.
    key.high += pages[index].size;
    const auto known = saved_.find(key);
    if (!wanted.emplace(key, known != saved_.end() ? known->second : Hash{}).second) continue;
    sizes.held += pages[index].size;
    if (known != saved_.end()) continue;
    sizes.written += pages[index].size;
    changed.push_back(pages[index]);
    changed_keys.push_back(key);
  }
  if (sizes.written > writer_.room()) {
    throw NoSnapshot(std::format("it needs {}, and --max-size leaves {}", format_size(sizes.written),
                                 format_size(writer_.room())));
  }
  for (size_t index = 0; const Hash name : save(changed, deadline)) wanted[changed_keys[index++]] = name;
  saved_ = std::move(wanted);

  std::vector<Transfer> uploads;
  for (size_t index = 0; index < pages.size(); ++index) {
    if (keys[index] != Hash{}) uploads.push_back(upload(pages[index], saved_.at(keys[index])));
  }
  return uploads;
}

// They are small, and need not be aligned.
std::vector<Transfer> Snapshots::save_variables(std::span<const Global> variables) {
  std::vector<Transfer> uploads;
  for (const Global& variable : variables) {
    for (const Range page : pages_of({&variable.range, 1})) {
      const auto name = writer_.pages().save(reader_->read({&page, 1}).front());
      if (!name) throw_no_room();
      uploads.push_back(upload(page, *name));
    }
  }
  return uploads;
}

void Snapshots::prepare(Call& call) {
  if (context_ == call.context->id) return;
  const RunningOwnCode own_code(call.thread);
  reader_.emplace();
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
  Copy restore{save_allocations(allocations, deadline, sizes)};
  std::ranges::move(save_variables(variables), std::back_inserter(restore.transfers));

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
