#include "interpose/host/buffers.h"

#include "interpose/host/memory.h"

namespace culprit {
namespace {

Copy* copy_in(Operation& operation) {
  auto* graph = std::get_if<GraphLaunch>(&operation.body);
  return graph != nullptr ? &graph->host_copies : std::get_if<Copy>(&operation.body);
}

bool is_readback(const Transfer& transfer) {
  return transfer.to.on_host() && !transfer.from.on_host() && transfer.to.bytes() != 0;
}

// The host sizes its next calls by counts and offsets that it reads back. With their bytes in the trace, a
// replay in which atomics came out differently can be brought back to what the host saw.
constexpr uint64_t largest_saved_readback = 16 << 10;

std::optional<Hash> take_readback(const Region& region, TraceWriter::Appender& appender) {
  if (region.bytes() > largest_saved_readback) return hash_if_mapped(region);
  const auto rows = read_if_mapped(region);
  return rows ? std::optional(appender.save(*rows)) : std::nullopt;
}

// Does what needs no later look, outside the lock.
void take_at_return(Operation& operation, Copy& copy, TraceWriter::Appender& appender) {
  const bool complete = waits_for_itself(operation);
  std::vector<std::byte> scratch;
  for (uint32_t index = 0; Transfer& transfer : copy.transfers) {
    if (transfer.from.on_host()) {
      transfer.read_during_call |= complete || (!copy.batch && transfer.from.space == Space::pageable);
      if (!copy.batch) {
        transfer.source = appender.save(rows_in_place(transfer.from, scratch));
      } else if (const auto rows = read_if_mapped(transfer.from)) {
        transfer.source = appender.save(*rows);
      }
    } else if (complete && is_readback(transfer)) {
      const Bytes rows = rows_in_place(transfer.to, scratch);
      const Hash contents = rows.size() > largest_saved_readback ? hash_of(rows) : appender.save(rows);
      operation.sightings.push_back({operation.entered, index, Sighting::readback, contents});
    }
    ++index;
  }
}

}  // namespace

Frontier HostBuffers::entered(Operation& operation) {
  const std::scoped_lock lock(mutex_);
  operation.id = OpId{++places_};
  if (operation.stream && (is_work(operation) || operation.is<GraphLaunch>())) {
    last_work_[operation.stream] = operation.id;
    latest_work_entered_ = std::max(latest_work_entered_, operation.entered);
  }
  if (const Copy* copy = copy_in(operation)) {
    for (const Transfer& transfer : copy->transfers) {
      if (transfer.to.on_host()) forget_readbacks(transfer.to.extent());
    }
  } else if (operation.is<HostFunction>()) {
    last_host_function_[operation.stream] = operation.entered;
    ++unfinished_host_functions_;
  } else if (operation.is<StreamDestroy>()) {
    last_host_function_.erase(operation.stream);
    forget_complete_work();
  } else if (operation.is<ContextDestroy>()) {
    // Its pinned memory goes with it.
    readbacks_.clear();
    for (const auto& [stream, watches] : std::exchange(watches_, {})) {
      for (const Watch& watch : watches) retire(watch);
    }
  }
  return ordering_.issue(operation).awaited;
}

void HostBuffers::returned(Operation& operation, const Frontier& awaited, TraceWriter::Appender& appender) {
  Copy* copy = copy_in(operation);
  if (copy != nullptr) take_at_return(operation, *copy, appender);
  if (!operation.is<Copy, GraphLaunch, Memset, Free, Sync, HostFunctionRun, SetLimit, ContextDestroy>())
    return;

  const std::scoped_lock lock(mutex_);
  ordering_.complete(awaited);
  for (const Mark mark : awaited) settle(mark.stream, operation, appender);
  if (copy != nullptr && !waits_for_itself(operation)) watch(operation, *copy);
  if (const auto* run = operation.as<HostFunctionRun>(); run != nullptr && run->ended) {
    look_after_host_function(operation, appender);
    --unfinished_host_functions_;
  }
}

void HostBuffers::forget_complete_work() {
  std::erase_if(last_work_,
                [&](const auto& last) { return ordering_.known_complete({last.first, last.second}); });
}

void HostBuffers::while_gpu_is_idle(Tick since, const std::function<void()>& action) {
  const std::scoped_lock lock(mutex_);
  forget_complete_work();
  if (last_work_.empty() && unfinished_host_functions_ == 0 && latest_work_entered_ < since) action();
}

void HostBuffers::releasing(Range range, Operation& operation, TraceWriter::Appender& appender) {
  const std::scoped_lock lock(mutex_);
  forget_readbacks(range);
  for (auto& [stream, watches] : watches_) {
    const auto released = [&](const Watch& watch) {
      return watch.saved && watch.region.extent().overlaps(range);
    };
    for (Watch& watch : watches) {
      if (released(watch) && retire(watch)) look_at_source(watch, operation, appender);
    }
    std::erase_if(watches, released);
  }
}

void HostBuffers::add(StreamId stream, const Watch& watch) {
  watches_[stream].push_back(watch);
  if (watch.is_pageable_source()) pending_sources_.add({watch.region.address, watch.copy, watch.transfer});
}

bool HostBuffers::retire(const Watch& watch) {
  return !watch.is_pageable_source() ||
         pending_sources_.remove({watch.region.address, watch.copy, watch.transfer});
}

void HostBuffers::watch(const Operation& operation, const Copy& copy) {
  // A fresh place, because a sync that another thread entered during this call may not cover the copy.
  const OpId place = ordering_.append(operation.stream, OpId{++places_}).operation;
  const auto ahead = last_host_function_.find(operation.stream);
  const Tick host_function = ahead == last_host_function_.end() ? Tick{} : ahead->second;
  for (uint32_t index = 0; const Transfer& transfer : copy.transfers) {
    if (transfer.source && !transfer.read_during_call && transfer.from.bytes() != 0) {
      add(operation.stream, {place, operation.entered, index, transfer.from, transfer.source, host_function});
    } else if (is_readback(transfer)) {
      forget_readbacks(transfer.to.extent());
      readbacks_[transfer.to.address] = {transfer.to.extent().end(), operation.entered};
      add(operation.stream, {place, operation.entered, index, transfer.to, std::nullopt, host_function});
    }
    ++index;
  }
}

void HostBuffers::settle(StreamId stream, Operation& proof, TraceWriter::Appender& appender) {
  const auto found = watches_.find(stream);
  if (found == watches_.end()) return;
  std::deque<Watch>& watches = found->second;
  for (; !watches.empty() && ordering_.known_complete({stream, watches.front().place}); watches.pop_front()) {
    if (!retire(watches.front())) continue;
    if (watches.front().saved) {
      look_at_source(watches.front(), proof, appender);
    } else {
      look_at_readback(watches.front(), proof, appender);
    }
  }
  if (watches.empty()) watches_.erase(found);
}

// By the time those copies are proved complete, a later one may have overwritten what the function wrote.
void HostBuffers::look_after_host_function(Operation& end, TraceWriter::Appender& appender) {
  const auto found = watches_.find(end.stream);
  if (found == watches_.end()) return;
  const Tick queued = end.as<HostFunctionRun>()->queued;
  for (Watch& watch : found->second) {
    if (watch.host_function > queued) break;
    if (watch.saved && watch.host_function == queued) look_at_source(watch, end, appender);
  }
}

void HostBuffers::look_at_readback(const Watch& watch, Operation& proof, TraceWriter::Appender& appender) {
  const auto pending = readbacks_.find(watch.region.address);
  if (pending == readbacks_.end() || pending->second.copy != watch.copy) return;
  readbacks_.erase(pending);
  if (const auto hash = take_readback(watch.region, appender)) {
    proof.sightings.push_back({watch.copy, watch.transfer, Sighting::readback, *hash});
  }
}

void HostBuffers::look_at_source(Watch& watch, Operation& witness, TraceWriter::Appender& appender) {
  if (hash_if_mapped(watch.region) == watch.saved) return;
  if (const auto rows = read_if_mapped(watch.region)) {
    watch.saved = appender.save(*rows);
    witness.sightings.push_back({watch.copy, watch.transfer, Sighting::changed_source, *watch.saved});
  } else {
    witness.sightings.push_back({watch.copy, watch.transfer, Sighting::unreadable_source});
  }
}

void HostBuffers::forget_readbacks(Range range) {
  auto first = readbacks_.lower_bound(range.begin);
  if (first != readbacks_.begin() && std::prev(first)->second.end > range.begin) --first;
  readbacks_.erase(first, readbacks_.lower_bound(range.end()));
}

}  // namespace culprit
