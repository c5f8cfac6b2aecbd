#pragma once

#include <set>
#include <string>
#include <vector>

#include "tools/scope.h"
#include "verdict/baseline.h"

namespace culprit {

// What the user has said not to count, over all the traces of one command.
class Exemptions {
 public:
  // Reads the suppressions and the baseline. Throws BadInput.
  explicit Exemptions(const SearchLimits& limits);

  // What these traces lack may then be in another shard's.
  void expect_other_shards();
  void note_skips(const Scope& scope);
  void suppress(const Trace& trace, Symbolizer& symbols, Ledger& ledger);
  // One for each suppression or glob that has matched nothing, and one for what the baseline no longer needs.
  std::vector<std::string> notes() const;

 private:
  Suppressions suppressions_;
  ReportBaseline baseline_;
  std::set<std::string> unused_skips_;
  bool has_other_shards_ = false;
};

}  // namespace culprit
