#pragma once

#include <atomic>

#include "interpose/pools/block_report.h"
#include "interpose/shim/hooks.h"

namespace culprit {

class Recorder;

// Whether a pool's blocks go into the trace.
class PoolState {
 public:
  PoolState(Recorder& recorder, Pool pool) : recorder_(recorder), pool_(pool) {}

  Recorder& recorder() const { return recorder_; }
  bool is_undecided() const { return state_ == State::undecided; }
  bool is_recorded() const { return state_ == State::recorded; }
  bool is_given_up() const { return state_ == State::given_up; }

  void begin();
  // The trace says once that the layout is unknown, and gets no more blocks.
  void give_up();
  // Fills in the pool.
  void record(BlockReport report) const;

 private:
  enum class State { undecided, recorded, given_up };

  Recorder& recorder_;
  Pool pool_;
  std::atomic<State> state_ = State::undecided;
};

}  // namespace culprit
