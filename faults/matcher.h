#pragma once

#include <functional>
#include <vector>

#include "faults/rule.h"

namespace culprit {

struct ApiName {
  // Without _v2, _ptsz or _ptds.
  std::string_view plain;
  // These are known only live.
  std::string_view exact;
  uint32_t callback = 0;
};

// A call, as rules see it.
struct Subject {
  const Operation& call;
  CallKind kind = call_kind_of(call);
  ApiName driver;
  // The runtime call whose work this is, if any.
  ApiName runtime;
  uint64_t device_bytes_in_use = 0;
  bool has_context = true;
  // These are asked only when a rule needs them, the second only about a launch.
  std::function<SiteKey()> site;
  std::function<bool(const std::string& glob)> kernel_matches;
};

struct Hit {
  Fault fault;
  std::string rule;
};

// Decides which calls get which faults. Given the same calls and seed, it decides the same.
class Matcher {
 public:
  Matcher(std::vector<Rule> rules, uint64_t seed);

  // Takes calls in the order of issue.
  std::vector<Hit> match(const Subject& subject);

  // A note on each rule that was meant to inject, and has not.
  std::vector<std::string> unused_rules() const;
  std::optional<uint64_t> memory_cap() const;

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
