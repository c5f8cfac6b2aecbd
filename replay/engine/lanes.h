#pragma once

#include "driver/driver.h"
#include "replay/model/model.h"

namespace culprit {

// The replay's streams, events and breadcrumbs. Every stream is non-blocking and every wait is an event, so
// the only order is the one that the model gives.
class Lanes {
 public:
  explicit Lanes(const Model& model);

  // Starts a run: on the recorded streams, or all in one.
  void reset(const Plan& plan);

  // Makes the operation's stream wait for what it follows, and gives that stream.
  CUstream begin(const Operation& queued);
  void end(const Operation& queued, bool ran_on_gpu);

  // Makes the host wait as the call did. With one stream that matters only if the host will look at memory.
  void wait_as_recorded(const Operation& call, bool host_will_look);

  // For work that belongs to no recorded stream.
  CUstream spare() const { return lanes_.front().stream; }

  // After a fault: the first unfinished work of each stream, unless it was waiting for another's.
  std::vector<OpId> running() const;

 private:
  struct Lane {
    CUstream stream = nullptr;
    std::vector<OpId> work;
  };

  size_t lane_of(const Operation& queued) const {
    return one_at_a_time_ ? 0 : recorded_lanes_.at(queued.stream);
  }
  std::vector<OpId> stream_waits(OpId queued) const;
  std::vector<OpId> host_waits(const Operation& call) const;
  std::vector<OpId> timing_waits(const Operation& call) const;
  // Null if the operation has not been queued yet.
  CUevent take_event(OpId recorded_after);
  void wait_on_host(const std::vector<OpId>& operations);

  const Model& model_;
  std::vector<Lane> lanes_;
  std::unordered_map<StreamId, size_t> recorded_lanes_;
  // For each lane, how much of its work has finished.
  uint64_t* breadcrumbs_ = nullptr;

  bool one_at_a_time_ = true;
  std::multimap<OpId, OpId> extra_waits_;
  std::unordered_map<OpId, size_t> waits_left_;
  std::unordered_map<OpId, CUevent> events_;
  std::vector<CUevent> spare_events_;
};

}  // namespace culprit
