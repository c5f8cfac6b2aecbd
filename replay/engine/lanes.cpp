#include "replay/engine/lanes.h"

#include <algorithm>
#include <atomic>

namespace culprit {
namespace {

CUstream create_stream(int priority) {
  CUstream stream = nullptr;
  check(cuda().cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, priority), "creating a stream");
  return stream;
}

}  // namespace

Lanes::Lanes(const Model& model) : model_(model), lanes_{{create_stream(0)}} {
  void* words = nullptr;
  check(cuda().cuMemHostAlloc(&words, (model.precedence().streams().size() + 1) * sizeof(uint64_t),
                              CU_MEMHOSTALLOC_DEVICEMAP),
        "allocating breadcrumbs");
  breadcrumbs_ = static_cast<uint64_t*>(words);
}

void Lanes::reset(const Plan& plan) {
  one_at_a_time_ = plan.order != Order::recorded;
  for (const auto& [id, event] : std::exchange(events_, {})) spare_events_.push_back(event);
  waits_left_.clear();
  extra_waits_.clear();
  for (const Wait wait : plan.waits) extra_waits_.emplace(wait.operation, wait.after);

  std::unordered_map<StreamId, int> priorities;
  for (const Operation& operation : one_at_a_time_ ? std::span<const Operation>{} : model_.operations()) {
    if (!model_.runs(operation.id)) continue;
    if (const auto* create = operation.as<StreamCreate>()) priorities[operation.stream] = create->priority;
    if (is_queued(operation) && recorded_lanes_.try_emplace(operation.stream, lanes_.size()).second) {
      lanes_.push_back({create_stream(priorities[operation.stream])});
    }
    for (const auto& waits : {stream_waits(operation.id), host_waits(operation), timing_waits(operation)}) {
      for (const OpId earlier : waits) ++waits_left_[earlier];
    }
  }
  for (Lane& lane : lanes_) lane.work.clear();
  std::fill_n(breadcrumbs_, lanes_.size(), 0);
}

std::vector<OpId> Lanes::stream_waits(OpId queued) const {
  if (!is_queued(model_.trace()[queued])) return {};
  std::vector<OpId> waits(model_.reuse_waits(queued).begin(), model_.reuse_waits(queued).end());
  for (const Mark mark : model_.precedence().waits(queued)) waits.push_back(mark.operation);
  for (auto [extra, end] = extra_waits_.equal_range(queued); extra != end; ++extra) {
    waits.push_back(extra->second);
  }
  return waits;
}

std::vector<OpId> Lanes::host_waits(const Operation& call) const {
  std::vector<OpId> waits =
      is_queued(call) ? std::vector<OpId>{}
                      : std::vector(model_.reuse_waits(call.id).begin(), model_.reuse_waits(call.id).end());
  for (const Mark mark : model_.precedence().awaited(call.id)) waits.push_back(mark.operation);
  return waits;
}

std::vector<OpId> Lanes::timing_waits(const Operation& call) const {
  std::vector<OpId> waits;
  for (const Breadcrumb crumb : call.finished) {
    if (const OpId finished = model_.precedence().finished_by(crumb)) waits.push_back(finished);
  }
  return waits;
}

CUevent Lanes::take_event(OpId recorded_after) {
  const bool last = --waits_left_.at(recorded_after) == 0;
  const auto found = events_.find(recorded_after);
  if (found == events_.end()) return nullptr;
  CUevent event = found->second;
  if (last) {
    spare_events_.push_back(event);
    events_.erase(found);
  }
  return event;
}

void Lanes::wait_on_host(const std::vector<OpId>& operations) {
  for (const OpId earlier : operations) {
    if (CUevent event = take_event(earlier)) check(cuda().cuEventSynchronize(event), "waiting");
  }
}

CUstream Lanes::begin(const Operation& queued) {
  Lane& lane = lanes_[lane_of(queued)];
  if (!one_at_a_time_) {
    wait_on_host(timing_waits(queued));
    for (const OpId earlier : stream_waits(queued.id)) {
      if (CUevent event = take_event(earlier)) {
        check(cuda().cuStreamWaitEvent(lane.stream, event, 0), "ordering streams");
      }
    }
  }
  lane.work.push_back(queued.id);
  return lane.stream;
}

void Lanes::end(const Operation& queued, bool ran_on_gpu) {
  const size_t index = lane_of(queued);
  Lane& lane = lanes_[index];
  if (ran_on_gpu) {
    check(cuda().cuStreamWriteValue64(lane.stream, reinterpret_cast<CUdeviceptr>(&breadcrumbs_[index]),
                                      lane.work.size(), 0),
          "leaving a breadcrumb");
  } else {
    lane.work.pop_back();
  }
  if (const auto waits = waits_left_.find(queued.id); waits == waits_left_.end() || waits->second == 0) {
    return;
  }
  if (spare_events_.empty()) {
    check(cuda().cuEventCreate(&spare_events_.emplace_back(), CU_EVENT_DISABLE_TIMING), "creating an event");
  }
  check(cuda().cuEventRecord(events_[queued.id] = spare_events_.back(), lane.stream), "ordering streams");
  spare_events_.pop_back();
}

void Lanes::wait_as_recorded(const Operation& call, bool host_will_look) {
  if (one_at_a_time_) {
    if (host_will_look) wait_for_gpu();
    return;
  }
  if (!is_queued(call)) wait_on_host(timing_waits(call));
  wait_on_host(host_waits(call));
}

std::vector<OpId> Lanes::running() const {
  std::vector<OpId> heads;
  for (size_t index = 0; index < lanes_.size(); ++index) {
    const uint64_t finished = std::atomic_ref(breadcrumbs_[index]).load();
    if (finished < lanes_[index].work.size()) heads.push_back(lanes_[index].work[finished]);
  }
  std::vector<OpId> started;
  std::ranges::copy_if(heads, std::back_inserter(started), [&](OpId head) {
    return std::ranges::none_of(heads, [&](OpId other) { return model_.precedence().ordered(other, head); });
  });
  return started;
}

}  // namespace culprit
