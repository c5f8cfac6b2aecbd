#pragma once

#include <map>
#include <tuple>

#include "replay/model/footprints.h"
#include "verdict/finding.h"

namespace culprit {

// One place in the trace where something may be wrong.
struct Suspect {
  FindingKind kind{};
  // The access, the second of a race, or the copy whose source changed.
  OpId operation;
  AccessKind access{};
  // The first of a race, the free, the carrier of a wild pointer, or the call that saw a source changed.
  OpId other;
  AccessKind other_access{};
  // The allocation that the bytes are in, or nearest to.
  OpId allocation;
  std::vector<Span> bytes;
  // The probe saw the access outside live memory, which needs no other proof.
  bool seen = false;

  uint64_t size() const;
  Address first_byte() const;
};

// Suspects of one kind between the same two call sites.
struct SuspectGroup {
  // The first two and the last, in the order of issue.
  std::vector<Suspect> instances;
  uint64_t count = 0;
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
