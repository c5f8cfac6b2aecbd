// Programmatic dependent launch. Each pretend kernel has the name, and so the machine code, of one in
// kernel_code.cu.

#include "base/search.h"
#include "earned.h"
#include "replay/model/chains.h"
#include "test_cubins.h"

namespace culprit::testing {
namespace {

using Early = Link::Early;

class Chained : public Earned, public ::testing::WithParamInterface<uint32_t> {
 protected:
  Chained() {
    const std::string cubin = cubin_named(std::format("sm_{}", GetParam()));
    for (auto& [id, code] : trace().code) code.cubin = blob(bytes_of(cubin));
    for (auto& [id, context] : trace().contexts) context.gpu.compute_capability = GetParam();
  }

  // The third argument is the one that says whether to wait.
  OpId chain(const std::string& kernel, Behaviour behaviour = [](Thread&) {}, uint64_t third = 0) {
    const OpId id = run_kernel(one, kernel, std::move(behaviour), {Address{}, Address{}, Address{third}});
    std::get<Launch>((*this)[id].body).attributes.push_back({6, {std::byte{1}}});
    return id;
  }
  OpId write_data(const std::string& kernel = "triggers_first") {
    return chain(kernel, [this](Thread& thread) { thread.fill(data, 7); });
  }
  OpId read_data(const std::string& kernel = "touches_plainly", uint64_t third = 0) {
    const OpId id =
        chain(kernel, [this](Thread& thread) { thread.store(result, 0, thread.digest(data)); }, third);
    read_back(one, result);
    return id;
  }
  void overwrite_input_of(const std::string& kernel) {
    chain(kernel, [this](Thread& thread) { thread.store(result, 0, thread.digest(data)); });
    write_data("touches_plainly");
    read_back(one, result);
  }
  void read_around_wait(const Region& early, const Region& late) {
    chain("loads_then_waits", [=, this](Thread& thread) {
      const uint32_t weight = thread.digest(early);
      thread.wait_for_dependency();
      thread.store(result, 0, weight + thread.digest(late));
    });
    read_back(one, result);
  }

  void expect_race(OpId first) {
    const Finding finding = expect_found(FindingKind::race, "reach the readback");
    EXPECT_EQ(with_role(finding, Role::first), first);
    EXPECT_TRUE(has(finding.fix, "cudaGridDependencySynchronize"));
  }
  void expect_no_suspect(bool has_blind_spot = false) {
    const Ledger ledger = checked();
    EXPECT_EQ(judge(ledger), Verdict::clean);
    EXPECT_TRUE(ledger.entries.empty());
    EXPECT_EQ(contains(ledger.coverage->blind_spots, BlindSpot::Kind::chained_launches, &BlindSpot::kind),
              has_blind_spot);
  }
};

INSTANTIATE_TEST_SUITE_P(Cubins, Chained, ::testing::Values(90, 100, 120),
                         ::testing::PrintToStringParamName());

TEST_P(Chained, TheCodeAndTheArgumentsSayWhatComesBeforeTheWait) {
  constexpr uint64_t many_rows = uint64_t{99} << 32;
  const std::vector<std::tuple<OpId, Early, size_t>> cases{
      {chain("touches_plainly"), Early::all, 0},
      {chain("triggers_first"), Early::none, 0},
      {chain("waits_if_bool", {}, 0), Early::all, 0},
      {chain("waits_if_bool", {}, 1), Early::none, 0},
      {chain("waits_if_int", {}, many_rows), Early::all, 0},
      {chain("waits_if_int", {}, many_rows + 256), Early::none, 0},
      {chain("loads_then_waits"), Early::some, 1},
      {chain("waits_in_loop", {}, 3), Early::some, 1},
      {chain("waits_in_one_warp"), Early::none, 0},
      {chain("waits_then_jumps"), Early::unknown, 0}};
  Chains chains(model());
  for (const auto& [launch, early, instructions] : cases) {
    EXPECT_EQ(chains.link_of(launch).early, early) << launch.value;
    EXPECT_EQ(chains.link_of(launch).early_offsets.size(), instructions) << launch.value;
  }
}

TEST_P(Chained, AKernelThatNeverWaitsRacesWithItsPredecessor) {
  const OpId first = write_data();
  read_data();
  expect_race(first);
}

TEST_P(Chained, AWaitThatAnArgumentSkipsIsNone) {
  const OpId first = write_data("triggers_last");
  read_data("waits_if_bool", 0);
  expect_race(first);
}

TEST_P(Chained, AWaitThatAnArgumentAsksForOrdersThem) {
  write_data();
  read_data("waits_if_bool", 1);
  expect_no_suspect();
}

TEST_P(Chained, AnOrdinaryLaunchNeedsNoWait) {
  write_data();
  std::get<Launch>((*this)[read_data()].body).attributes[0].value = {};
  expect_no_suspect();
}

TEST_P(Chained, APredecessorThatTheHostSawFinishIsNotOvertaken) {
  write_data();
  sync(one);
  read_data();
  expect_no_suspect();
}

TEST_P(Chained, APredecessorWithNoTriggerIsNotOvertaken) {
  write_data("loads_then_waits");
  read_data();
  expect_no_suspect();
}

TEST_P(Chained, WritesThatAreFencedBeforeTheTriggerAreNotOvertaken) {
  write_data("fences_then_triggers");
  read_data();
  expect_no_suspect();
}

TEST_P(Chained, AnEarlyStoreOvertakesLoadsThatFollowTheTrigger) {
  const OpId first{last().value + 1};
  overwrite_input_of("waits_then_triggers");
  expect_race(first);
}

TEST_P(Chained, AnEarlyStoreDoesNotOvertakeLoadsThatPrecedeTheTrigger) {
  overwrite_input_of("triggers_last");
  expect_no_suspect();
}

TEST_P(Chained, ALaunchOvertakesThroughOneThatTriggersBeforeItWaits) {
  const OpId first = write_data();
  chain("triggers_first");
  read_data();
  expect_race(first);
}

TEST_P(Chained, ALaunchThatWaitsBeforeItTriggersEndsTheOverlap) {
  write_data();
  chain("waits_then_triggers");
  read_data();
  expect_no_suspect();
}

TEST_P(Chained, ALoadOfThePredecessorsOutputBeforeTheWaitIsFound) {
  const OpId first = write_data();
  read_around_wait(data, aside);
  expect_race(first);
}

TEST_P(Chained, ALoadOfOtherBytesBeforeTheWaitIsRight) {
  write_data();
  read_around_wait(aside, data);
  expect_no_suspect();
}

TEST_P(Chained, ALoadThatIsRepeatedAfterTheWaitIsNotAccused) {
  write_data();
  read_around_wait(data, data);
  expect_no_suspect();
}

TEST_P(Chained, CodeThatCannotBeFollowedIsABlindSpot) {
  write_data();
  read_data("waits_then_jumps");
  expect_no_suspect(true);
}

TEST_P(Chained, KernelsThatMayOrderThemselvesByAFlagAreABlindSpot) {
  write_data("triggers_then_raises_flag");
  read_data("touches_volatile");
  expect_no_suspect(true);
}

}  // namespace
}  // namespace culprit::testing
