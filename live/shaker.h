#pragma once

#include "base/progress_line.h"
#include "faults/shake.h"
#include "live/campaign.h"
#include "live/evidence.h"
#include "verdict/ledger.h"

namespace culprit {

// A ledger, and the trace whose operations it names.
struct LiveResult {
  Ledger ledger{.search = SearchKind::live};
  Trace trace;
};

// Makes the live program fail by delaying its work, and finds the work that matters.
class Shaker {
 public:
  explicit Shaker(Campaign& campaign) : campaign_(campaign) {}

  // Run k uses the seed `first_seed` + k. It stops at the first finding.
  LiveResult search(uint64_t first_seed, uint64_t runs);

  struct Proof {
    std::string text;
    std::string command;
  };
  // Whether delaying just this operation of an earlier recording makes the program fail.
  std::optional<Proof> try_delaying(const Trace& trace, const Operation& work);

 private:
  struct Trial {
    Rate rate;
    std::string symptom;
    std::optional<LiveRun> failed_run;
  };

  // Empty if the program can be judged.
  const std::string& prepare();
  void run_controls(uint64_t total);
  std::string symptom_of(const LiveRun& run) const;
  bool attempt(const Campaign::Changes& changes, Trial& trial);
  bool is_proved(const Campaign::Changes& changes, Trial& trial);
  std::string rates_text(const Trial& trial, std::string_view change) const;
  bool follow_up(const Campaign::Changes& seeded, Trial& first, LiveResult& result);
  void compare_with_flaky_control(uint64_t first_seed, uint64_t runs, LiveResult& result);
  void add_doubts(Ledger& ledger) const;
  Campaign::Changes shaken(uint64_t seed) const;

  Campaign& campaign_;
  ProgressLine progress_;
  std::optional<std::string> obstacle_;
  // What the program does when it is left alone.
  int exit_code_ = 0;
  std::set<Result> usual_errors_;
  Rate control_;
  uint64_t operations_ = 0;
  std::chrono::nanoseconds delay_{};
  std::set<StreamId> busy_streams_;
  std::vector<std::string> unused_rules_;
  // About the runs with delays.
  uint64_t timeouts_ = 0;
  bool delayed_anything_ = false;
  std::set<std::string> recording_failures_;
};

}  // namespace culprit
