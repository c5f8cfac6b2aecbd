#pragma once

#include <map>
#include <tuple>

#include "replay/model/footprints.h"
#include "verdict/suspect.h"

namespace culprit {

// Suspects of one kind between the same two call sites.
struct SuspectGroup {
  // In the order of issue.
  std::vector<Suspect> instances;
};

class SuspectList {
 public:
  explicit SuspectList(const Trace& trace) : trace_(trace) {}
  void add(Suspect suspect);

  // By their later operation, and then with the nearest earlier one first. In that order, the wait that
  // mends one race also mends as many of the following ones as it can.
  std::vector<SuspectGroup> groups() &&;

 private:
  const Trace& trace_;
  std::map<std::tuple<FindingKind, bool, Site, Site>, SuspectGroup> groups_;
};

}  // namespace culprit
