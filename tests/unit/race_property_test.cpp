// The races that the analysis finds in random programs, against all pairs and every byte.

#include <algorithm>

#include "byte_oracle.h"
#include "checks.h"
#include "ordering_oracle.h"
#include "replay/analysis/analysis.h"
#include "tests/support/measured_program.h"
#include "tests/support/random_program.h"

namespace culprit::testing {
namespace {

constexpr uint64_t seeds = 300;

// So that no two suspects are grouped.
Trace with_a_site_for_each_call(Trace trace) {
  for (Operation& operation : trace.operations) {
    operation.stack = StackId{static_cast<uint32_t>(operation.id.value)};
  }
  return trace;
}

// Within the three buffers that the program's copies and memsets use too.
Footprints random_footprints(const Model& model, uint64_t seed) {
  using enum AccessKind;
  constexpr std::array kinds{read, read, write, write, atomic, atomic, assumed_read, assumed_write};
  Dice dice(~seed);
  Footprints footprints = blank_footprints(model);
  for (const Operation& operation : model.operations()) {
    for (uint64_t count = operation.is<Launch>() ? dice.below(4) : 0; count != 0; --count) {
      footprints.launches[operation.id.value].accesses.push_back(
          {dice.span_within(model.allocations()[dice.below(3)].range), kinds.at(dice.below(kinds.size()))});
    }
  }
  return footprints;
}

bool commute(AccessKind one, AccessKind other) {
  const auto only_reads = [](AccessKind kind) {
    return kind == AccessKind::read || kind == AccessKind::assumed_read;
  };
  return (only_reads(one) && only_reads(other)) || (one == AccessKind::atomic && other == AccessKind::atomic);
}

struct Experiment {
  explicit Experiment(uint64_t seed)
      : model(with_a_site_for_each_call(random_program(seed, 60))), order(model.trace()) {
    const Footprints footprints = random_footprints(model, seed);
    for (const Operation& operation : model.operations()) {
      if (!model.runs(operation.id)) continue;
      for (const Access& access : footprints.accesses_of(model, operation)) {
        touched[operation.id][access.kind].merge(bytes_in(access.span));
      }
    }
    const Analysis analysis = analyze(model, footprints);
    for (const SuspectGroup& group : analysis.suspects) {
      if (group.instances.front().kind == FindingKind::race) reported.push_back(group.instances.front());
    }
  }

  bool is_race(OpId first, OpId second) const {
    if (order.ordered(first, second) || order.ordered(second, first)) return false;
    for (const auto& [kind, bytes] : touched.at(first)) {
      for (const auto& [other_kind, other_bytes] : touched.at(second)) {
        if (!commute(kind, other_kind) && !in_both(bytes, other_bytes).empty()) return true;
      }
    }
    return false;
  }

  // A wait for a later operation of the same stream mends this pair too.
  bool is_covered(OpId first, OpId second) const {
    return std::ranges::any_of(reported, [&](const Suspect& race) {
      return race.operation == second && race.other >= first &&
             model.trace()[race.other].stream == model.trace()[first].stream;
    });
  }

  Model model;
  OrderingOracle order;
  std::map<OpId, std::map<AccessKind, ByteSet>> touched;
  std::vector<Suspect> reported;
};

TEST(RaceProperty, EveryReportedPairIsUnorderedAndConflictsOnTheBytesNamed) {
  uint64_t races = 0;
  for (uint64_t seed = 0; seed < seeds; ++seed) {
    const Experiment run(seed);
    for (const Suspect& race : run.reported) {
      SCOPED_TRACE(std::format("seed {}: #{} and #{}", seed, race.other, race.operation));
      ++races;
      ASSERT_LT(race.other, race.operation);
      ASSERT_TRUE(run.is_race(race.other, race.operation));
      ASSERT_FALSE(commute(race.access, race.other_access));
      ByteSet named;
      for (const Span& span : race.bytes) named.merge(bytes_in(span));
      ASSERT_FALSE(named.empty());
      ASSERT_EQ(in_both(named, run.touched.at(race.operation).at(race.access)), named);
      ASSERT_EQ(in_both(named, run.touched.at(race.other).at(race.other_access)), named);
    }
  }
  EXPECT_GT(races, seeds) << "the programs hold too few races to show anything";
}

TEST(RaceProperty, EveryRaceIsReportedOrCoveredByALaterOneOfItsStream) {
  uint64_t races = 0;
  for (uint64_t seed = 0; seed < seeds; ++seed) {
    const Experiment run(seed);
    for (const auto& [second, later_bytes] : run.touched) {
      for (const auto& [first, earlier_bytes] : run.touched) {
        if (first >= second || !run.is_race(first, second)) continue;
        ++races;
        EXPECT_TRUE(run.is_covered(first, second))
            << std::format("seed {}: #{} and #{}", seed, first, second);
      }
    }
  }
  EXPECT_GT(races, seeds) << "the programs hold too few races to show anything";
}

}  // namespace
}  // namespace culprit::testing
