#pragma once

#include <set>
#include <string>

#include "verdict/suppressions.h"

namespace culprit {

// What an earlier report had, by id, so that a gate fails only on what is new.
class ReportBaseline {
 public:
  ReportBaseline() = default;
  ReportBaseline(std::set<std::string> proved, std::set<std::string> undecided);

  // Suppresses what is not new. A suspect that was undecided and is now proved is new: nobody has seen that
  // bug yet.
  void apply(const Matchers& matchers, Ledger& ledger);
  // The ids of its findings that have not come again.
  const std::set<std::string>& gone() const { return gone_; }

 private:
  std::set<std::string> proved_;
  std::set<std::string> undecided_;
  std::set<std::string> gone_;
};

}  // namespace culprit
