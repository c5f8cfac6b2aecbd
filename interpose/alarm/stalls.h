#pragma once

#include <chrono>

#include "capture_format/status.h"

namespace culprit {

// Follows a process from one sample of its status to the next, and says what each calls for.
class Stalls {
 public:
  struct Due {
    // The trace's status is out of date.
    bool write = false;
    // A hang has begun that has not been reported.
    bool report = false;
  };

  // With no `hang_after`, nothing is reported.
  explicit Stalls(std::optional<std::chrono::nanoseconds> hang_after) : hang_after_(hang_after) {}

  // Fills in since when each stream and call of the sample has been as it is.
  Due follow(Status& sample);

 private:
  bool has_new_hang(const Status& sample) const;

  std::optional<std::chrono::nanoseconds> hang_after_;
  Status last_;
  // When the samples last changed, and when a stream that had been busy was last seen to move.
  uint64_t changed_at_ = 0;
  uint64_t progress_at_ = 0;
  std::optional<uint64_t> written_at_;
  std::optional<uint64_t> reported_at_;
};

}  // namespace culprit
