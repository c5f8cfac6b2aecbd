#pragma once

#include "faults/sites.h"
#include "live/campaign.h"

// What a program did when one of its calls was made to fail.

namespace culprit {

struct Recovery {
  // From `other_output` on, each is a bug.
  enum class Kind { not_reached, unclear, recovered, clean_error, other_output, leak, hang, crash };
  Kind kind{};
  // It completes "the program ...".
  std::string detail;

  bool is_bug() const { return kind >= Kind::other_output; }
};
constexpr auto names_of(Recovery::Kind) {
  return names("not reached", "unclear", "recovered", "clean error", "other output", "leak", "hang", "crash");
}

// What the program does when it is left alone. Each run is judged against this alone, so that a sweep
// gives the same outcomes however it is split.
class Baseline {
 public:
  // Where the user gave a check, it alone judges the output.
  Baseline(const LiveRun& control, bool has_check);
  void add(const LiveRun& control);

  Recovery judge(const LiveRun& run, SiteKey failed_site) const;

 private:
  uint64_t leaked_bytes(const LiveRun& run) const;
  std::string next_failure(const Trace& trace, const Operation& injected) const;

  bool has_check_;
  // None if it varies.
  std::optional<Hash> output_;
  // Sites whose allocations it all freed. A caching allocator's are not among them.
  std::set<SiteKey> tidy_sites_;
  std::set<SiteKey> sites_that_fail_anyway_;
};

}  // namespace culprit
