// Races between the threads of one launch, which need a witness and an effect.

#include "base/error.h"
#include "earned.h"
#include "test_cubins.h"

namespace culprit::testing {
namespace {

class ThreadRaces : public Earned {
 protected:
  // Two blocks store to the first word of the result.
  Conflict stores(uint32_t offset = 0x40) const {
    constexpr auto write = static_cast<uint32_t>(AccessKind::write);
    return {{offset, write, 0, 3}, {0x80, write, 1, 5}, result.address.value};
  }
  void race(const Conflict& conflict, bool is_ordered = false) {
    run_kernel(one, "racy", [=, this](Thread& thread) {
      thread.store(result, 0, thread.swaps(conflict, is_ordered) ? 1 : 2);
    });
  }
  Verdict strict_verdict() {
    Ledger ledger = checked();
    make_strict(ledger);
    return judge(ledger);
  }

  uint64_t last_run = 0;
};

TEST_F(ThreadRaces, AnOrderThatChangesTheOutputIsAFindingWithBothAccesses) {
  race(stores());
  read_back(one, result);
  const Finding finding = expect_found(FindingKind::kernel_race, "in one order and then the other");
  ASSERT_EQ(finding.instructions.size(), 2U);
  EXPECT_EQ(std::tuple(finding.instructions[0].offset, finding.instructions[0].thread[0]),
            std::tuple(0x40U, 3U));
  EXPECT_EQ(std::tuple(finding.instructions[1].offset, finding.instructions[1].thread[0]),
            std::tuple(0x80U, 5U));
}

TEST_F(ThreadRaces, SoIsOneWhoseResultIsNeverCopiedBack) {
  race(stores());
  expect_found(FindingKind::kernel_race, "nothing in the trace reads them");
}

TEST_F(ThreadRaces, AResultThatIsOverwrittenUnreadIsNone) {
  race(stores());
  memset(one, result);
  expect(Verdict::clean, "1 suspect was refuted");
}

TEST_F(ThreadRaces, ThreadsThatNeverMeetAreOrdered) {
  race(stores(), true);
  read_back(one, result);
  EXPECT_EQ(strict_verdict(), Verdict::clean);
}

TEST_F(ThreadRaces, AHarmlessWitnessCountsOnlyWhenStrict) {
  run_kernel(one, "racy", [this](Thread& thread) {
    thread.swaps(stores());
    thread.store(result, 0, 1);
  });
  expect(Verdict::clean, "1 suspect was refuted");
  EXPECT_EQ(strict_verdict(), Verdict::found);
}

TEST_F(ThreadRaces, AHarmlessOneDoesNotHideAnother) {
  run_kernel(one, "racy", [this](Thread& thread) {
    thread.swaps(stores(0x10));
    thread.store(result, 0, thread.swaps(stores(0x20)) ? 1 : 2);
  });
  EXPECT_EQ(expect_found(FindingKind::kernel_race, "in 5 of 5").instructions.at(0).offset, 0x20U);
}

TEST_F(ThreadRaces, WitnessesThatWereNotTriedAreNamedInTheVerdict) {
  run_kernel(one, "racy", [this](Thread& thread) {
    for (uint32_t instruction = 0; instruction < 17; ++instruction)
      thread.swaps(stores(0x100 + 16 * instruction));
    thread.store(result, 0, 1);
  });
  expect(Verdict::clean, "races between the threads of 1 launch");
}

TEST_F(ThreadRaces, SoIsOneWhoseThreadsDoNotMeetAgain) {
  int launches = 0;
  run_kernel(one, "racy", [&](Thread& thread) {
    // The survey and the first meeting are the only runs of the experiment in which they are unordered.
    launches = runs == last_run ? launches + 1 : 1;
    last_run = runs;
    thread.store(result, 0, thread.swaps(stores(), launches > 2) ? 1 : 2);
  });
  expect(Verdict::clean, "races between the threads of 1 launch");
}

TEST_F(ThreadRaces, TheVerdictNamesWhatNoSearchFinds) {
  race(stores(), true);
  expect(Verdict::clean, "a missing fence or __syncwarp");
}

class CalledFunctions : public ThreadRaces {
 protected:
  std::string verdict_on(const char* build) {
    run_kernel(one, "calls_out", [this](Thread& thread) { thread.store(result, 0, 1); });
    const std::string cubin = cubin_named(build);
    for (auto& [id, code] : trace().code) code.cubin = blob(bytes_of(cubin));
    return text_of(reported());
  }
};

TEST_F(CalledFunctions, OneThatIsCompiledSeparatelyIsNamedAsNotSearched) {
  EXPECT_TRUE(has(verdict_on("linked"), "races between the threads of 1 launch"));
}

TEST_F(CalledFunctions, OneInTheKernelsOwnSectionIsSearched) {
  EXPECT_FALSE(has(verdict_on("sm_90"), "races between the threads of"));
}

TEST_F(ThreadRaces, AHangInOneOrderIsUndecided) {
  run_kernel(one, "racy", [this](Thread& thread) {
    if (thread.swaps(stores())) hangs = true;
    thread.store(result, 0, 1);
  });
  const Ledger ledger = checked();
  ASSERT_EQ(ledger.entries.size(), 1U);
  EXPECT_NE(ledger.entries[0].as<Undecided>(), nullptr);
  EXPECT_EQ(judge(ledger), Verdict::inconclusive);
}

TEST_F(ThreadRaces, APlanWithAnUnalignedWordIsRefused) {
  Conflict conflict = stores();
  ++conflict.address;
  const Plan plan = plan_for_experiments(
      {}, {{.at = OpId{1}, .change = Experiment::Change::thread_order, .conflict = conflict}}, 0);
  EXPECT_THROW(parse_plan(to_json(plan)), BadInput);
}

TEST_F(ThreadRaces, OutputThatVariesInEitherOrderIsNoEffect) {
  run_kernel(one, "racy", [this](Thread& thread) {
    thread.swaps(stores());
    thread.store(aside, 0, thread.chance());
  });
  expect(Verdict::clean, "1 suspect was refuted");
}

TEST_F(ThreadRaces, AFaultInOneOrderIsProof) {
  run_kernel(one, "racy", [this](Thread& thread) {
    if (thread.swaps(stores())) Thread::fault();
    thread.store(result, 0, 1);
  });
  EXPECT_EQ(expect_found(FindingKind::kernel_race, "cudaErrorIllegalAddress").instructions.size(), 2U);
}

}  // namespace
}  // namespace culprit::testing
