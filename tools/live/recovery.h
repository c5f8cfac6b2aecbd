#pragma once

#include "faults/sites.h"
#include "tools/live/campaign.h"

// What a program did when one of its calls was made to fail.

namespace culprit {

struct Recovery {
  // From `other_output` on, each is a bug.
  enum class Kind { not_reached, recovered, clean_error, other_output, leak, hang, crash };
  Kind kind{};
  std::string detail;
  // Device memory that the control freed, and this run did not.
  uint64_t leaked_bytes = 0;
  // Whether it held any such memory when the call failed.
  bool had_memory_to_free = false;

  bool is_bug() const { return kind >= Kind::other_output; }
};
std::string_view kind_name(Recovery::Kind kind);

// What the program does when it is left alone.
class Baseline {
 public:
  Baseline(const LiveRun& first, const LiveRun& second);
  bool output_varies() const { return !output_; }

  Recovery judge(const LiveRun& run, SiteKey failed_site) const;

 private:
  int exit_code_;
  std::optional<Hash> output_;
  // Sites whose allocations it all freed. A caching allocator's are not among them.
  std::set<SiteKey> tidy_sites_;
};

// Leaving memory to the process's end is a leak only in a program that mostly frees it on its way out.
void judge_leaks_at_exit(std::span<Recovery* const> recoveries);

}  // namespace culprit
