#pragma once

#include <functional>
#include <vector>

#include "capture_format/operation.h"
#include "faults/rule.h"

namespace culprit {

// Decides which calls get which faults. Given the same calls and seed, it decides the same.
class Matcher {
 public:
  using NameTest = std::function<bool(const std::string& glob)>;

  Matcher(std::vector<Rule> rules, uint64_t seed);

  // Takes calls in the order of issue. `kernel_matches` is asked only about launches.
  std::vector<Fault> match(const Operation& call, std::string_view api, const NameTest& kernel_matches);

  // The texts of the rules that have injected nothing.
  std::vector<std::string> unused_rules() const;

 private:
  struct Counted {
    Rule rule;
    uint64_t seen = 0;
    uint64_t injected = 0;
  };
  std::vector<Counted> rules_;
  uint64_t seed_;
};

}  // namespace culprit
