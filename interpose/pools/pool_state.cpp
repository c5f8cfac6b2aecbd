#include "interpose/pools/pool_state.h"

#include "interpose/recorder.h"

namespace culprit {

void PoolState::begin() {
  State expected = State::undecided;
  state_.compare_exchange_strong(expected, State::recorded);
}

void PoolState::give_up() {
  if (state_.exchange(State::given_up) != State::given_up)
    recorder_.block({Block::Event::unknown_layout, pool_});
}

void PoolState::record(BlockReport report) const {
  report.pool = pool_;
  if (is_recorded()) recorder_.block(report);
}

}  // namespace culprit
