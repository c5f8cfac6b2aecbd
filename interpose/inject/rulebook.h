#pragma once

#include <mutex>

#include "interpose/settings.h"

namespace culprit {

// The rules of a running program, from every source. Any thread may use it.
class Rulebook {
 public:
  explicit Rulebook(FaultSettings settings);

  bool may_name_runtime_calls() const { return may_name_runtime_calls_; }
  bool may_delay() const { return may_delay_; }

  // `subject` must not take locks when it is asked.
  std::vector<Hit> match(const Subject& subject);
  std::optional<uint64_t> memory_cap();
  std::vector<std::string> unused_rules();

 private:
  struct FileRules {
    RuleFile file;
    Matcher matcher;
  };

  Matcher matcher_for(const RuleSet& set) const { return {set.rules, set.seed.value_or(seed_)}; }
  void reload_changed_files();

  std::mutex mutex_;
  uint64_t seed_;
  bool may_name_runtime_calls_;
  bool may_delay_;
  Matcher given_;
  std::vector<FileRules> files_;
  std::optional<Shake> shake_;
  std::chrono::steady_clock::time_point next_look_;
};

}  // namespace culprit
