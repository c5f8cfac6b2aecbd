#pragma once

#include <set>
#include <unordered_map>

#include "faults/matcher.h"

namespace culprit {

struct ShakeSettings {
  uint64_t seed = 0;
  std::chrono::nanoseconds delay = std::chrono::milliseconds(100);

  // "7" or "7:250ms". Throws BadInput.
  static ShakeSettings parse(std::string_view text);
  std::string text() const;
};

// Holds back the work of some streams, so that what the host takes for finished is not.
class Shake {
 public:
  static constexpr uint64_t most_delays = 200;

  explicit Shake(ShakeSettings settings);

  bool chooses(StreamId stream) const { return stream.value % modulus_ == remainder_; }

  // Takes calls in the order of issue. A hit's rule delays that call alone.
  std::optional<Hit> match(const Subject& subject);

 private:
  struct Visits {
    uint64_t all = 0;
    uint64_t on_chosen_streams = 0;
  };

  ShakeSettings settings_;
  // It chooses the streams whose number leaves this remainder.
  uint64_t modulus_ = 2;
  uint64_t remainder_;
  std::unordered_map<SiteKey, Visits> visits_;
  uint64_t offered_ = 0;
  uint64_t delays_ = 0;
};

// The seed for a campaign's run of this number. Successive numbers delay different sets of these streams, and
// never none of them.
uint64_t shake_seed_for(uint64_t number, const std::set<StreamId>& busy_streams);

}  // namespace culprit
