#pragma once

#include "checks.h"
#include "replay/analysis/analysis.h"
#include "tests/support/measured_program.h"

namespace culprit::testing {

// A test writes its program, and then asks what the analysis makes of it.
class AnalysedProgram : public ::testing::Test, protected MeasuredProgram {
 protected:
  Analysis analysis() { return analyze(model(), footprints()); }

  // The first of each group, as "race 12 9": its kind, its operation and the other one, if it has one.
  std::vector<std::string> suspects() {
    std::vector<std::string> names;
    const Analysis result = analysis();
    for (const SuspectGroup& group : result.suspects) {
      const Suspect& suspect = group.instances.front();
      names.push_back(label_of(suspect.kind, suspect.operation, suspect.other));
    }
    return names;
  }

  void expect_none() { EXPECT_EQ(suspects(), std::vector<std::string>{}); }

  Suspect expect_only(FindingKind kind, OpId operation, OpId partner = {}) {
    EXPECT_EQ(suspects(), std::vector{label_of(kind, operation, partner)});
    return analysis().suspects.at(0).instances.front();
  }

  static std::string label_of(FindingKind kind, OpId operation, OpId partner = {}) {
    return std::format("{} {} {}", name_of(kind), operation, partner);
  }

  static constexpr uint64_t even_bytes = 0x5555'5555'5555'5555;
  StreamId one = stream();
  StreamId other = stream();
};

}  // namespace culprit::testing
