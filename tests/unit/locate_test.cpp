// The instructions behind a finding: from the pretend GPU's accesses to the lines in a report.

#include "replay/prove/locate.h"

#include "capture_format/cubin.h"
#include "capture_format/instructions.h"
#include "diagnose/identity.h"
#include "earned.h"
#include "replay/model/instruction_json.h"
#include "replay/model/validate.h"
#include "report/json_report.h"
#include "test_cubins.h"
#include "tools/share/saved_findings.h"

namespace culprit::testing {
namespace {

using Lines = std::vector<std::string>;
constexpr uint64_t wild_word = uint64_t{1} << 34;

class Locate : public Earned {
 protected:
  Report located(Ledger ledger) {
    locate_accesses(bench(), ledger);
    return worded(model().trace(), ledger);
  }
  static Lines lines_in(const Report& report, FindingKind kind) {
    Lines lines;
    for (const Finding& finding : report.findings) {
      for (const Fact& fact : finding.facts) {
        if (finding.kind == kind && fact.label == "line") lines.push_back(fact.text);
      }
    }
    return lines;
  }
  Lines lines_of(FindingKind kind) { return lines_in(located(checked()), kind); }

  // Only the instruction at 0x40 leaves the allocation.
  OpId overrun() {
    return run_kernel(one, "overrun",
                      [this](Thread& thread) {
                        thread.at(0x30);
                        thread.store(aside, 63, 1);
                        thread.at(0x40, {2, 0, 0}, {17, 1, 0});
                        thread.store(aside, 64, 1);
                      },
                      {aside.address});
  }
};

TEST_F(Locate, AStrayHasItsInstructionAndThreadAndKeepsItsId) {
  const OpId launch = overrun();
  const Ledger ledger = checked();
  const Report report = located(ledger);
  EXPECT_TRUE(has(text_of(report), "write at +0x40, block (2,0,0) thread (17,1,0)\n"));

  const Trace& trace = model().trace();
  Symbolizer symbols(trace, {});
  const Json finding = json_report(trace, symbols, report)["findings"][0];
  EXPECT_EQ(finding["id"], finding_id(trace, symbols, worded(trace, ledger).findings.at(0)));
  EXPECT_EQ(finding["instructions"], Json::parse(std::format(R"([{{"operation": {}, "access": "write",
      "function": "overrun", "offset": 64, "block": [2, 0, 0], "thread": [17, 1, 0]}}])",
                                                             launch)));
}

TEST_F(Locate, TheLineComesFromTheCubinOnceForAllItsInstructions) {
  const std::string cubin = cubin_named("lines_sm_90");
  const auto accesses =
      strong_accesses_in(CallGraph(bytes_of(cubin)).reached_from("has_lines").at(0).code, 90);
  const Region freed = zeroed();
  free(freed);
  run_kernel(one, "has_lines", [&](Thread& thread) {
    // Offsets within an instruction stand for the copies that unrolling makes of it.
    for (const uint64_t offset : {accesses.at(2).offset, accesses.at(1).offset + 8, accesses.at(1).offset}) {
      thread.at(offset);
      thread.store(freed, 0, 1);
    }
  });
  for (auto& [id, code] : trace().code) code.cubin = blob(bytes_of(cubin));
  const auto write_at = [](const std::string& comment) {
    return "write at " + marked(comment) + ", block (0,0,0) thread (0,0,0)";
  };
  EXPECT_EQ(lines_of(FindingKind::use_after_free),
            (Lines{write_at("first store"), write_at("inlined store")}));
}

TEST_F(Locate, ARaceHasBothSidesAndOnlyTheAccessesThatConflict) {
  const OpId first = run_kernel(one, "produce", [this](Thread& thread) {
    thread.at(0x20, {1, 0, 0});
    thread.store(data, 0, 7);
    thread.at(0x30);
    thread.load(data, 0);
  });
  const OpId second = consume(result);
  read_back(other, result);
  EXPECT_EQ(lines_of(FindingKind::race),
            (Lines{std::format("write by #{} at +0x20, block (1,0,0) thread (0,0,0)", first),
                   std::format("read by #{} at +0x0, block (0,0,0) thread (0,0,0)", second)}));
}

TEST_F(Locate, OnePassServesEveryFinding) {
  overrun();
  const Region unwritten = alloc(MemoryKind::device, 64);
  run_kernel(one, "sum", [&](Thread& thread) {
    thread.at(0x50);
    const uint32_t sum = thread.digest(unwritten);
    thread.at(0x60);
    thread.store(unwritten, 0, 0);
    thread.store(result, 0, sum);
  });
  read_back(one, result);
  const Ledger ledger = checked();
  const uint64_t before = runs;
  const Report report = located(ledger);
  EXPECT_EQ(runs, before + 1);
  EXPECT_EQ(lines_in(report, FindingKind::out_of_bounds).size(), 1U);
  EXPECT_EQ(lines_in(report, FindingKind::uninitialized_read),
            Lines{"read at +0x50, block (0,0,0) thread (0,0,0)"});
}

TEST_F(Locate, ACleanProgramCostsNoPass) {
  produce();
  const Ledger ledger = checked();
  const uint64_t before = runs;
  EXPECT_EQ(located(ledger).verdict, Verdict::clean);
  EXPECT_EQ(runs, before);
}

TEST_F(Locate, AFindingOutlastsAPassThatFails) {
  overrun();
  const Ledger ledger = checked();
  const std::string plain = text_of(worded(model().trace(), ledger));
  most_runs = runs;
  EXPECT_EQ(text_of(located(ledger)), plain);

  struct : Runner {
    Outcome run(const Plan&) override { return outcomes.at(next++); }
    std::vector<Outcome> outcomes{{.timed_out = true}, {.fault = illegal_address}};
    size_t next = 0;
  } failing;
  // The third run throws.
  for (int round = 0; round < 3; ++round) {
    Ledger copy = ledger;
    locate_accesses({model(), failing}, copy);
    EXPECT_EQ(text_of(worded(model().trace(), copy)), plain);
  }
  EXPECT_EQ(failing.next, 3U);
}

TEST_F(Locate, AFaultHasTheAccessThatWentWild) {
  const Address wild = data.address + 4 * wild_word;
  run_kernel(one, "crash", [&](Thread& thread) {
    thread.load(data, 0);
    thread.at(0x70, {}, {5, 0, 0});
    thread.load(data, wild_word);
    Thread::fault();
  });
  fail(sync_context());
  EXPECT_EQ(lines_in(located(replay(bench(), model().plain_plan())), FindingKind::fault),
            Lines{std::format("read of {:#x} at +0x70, block (0,0,0) thread (5,0,0)", wild)});
}

TEST_F(Locate, AWildAccessThatDoesNotFaultIsNotBlamed) {
  const OpId launch = run_kernel(one, "wander", [this](Thread& thread) { thread.load(data, wild_word); });
  Ledger ledger;
  ledger.add({.kind = FindingKind::fault, .error = illegal_address, .operations = {{Role::guilty, launch}}});
  EXPECT_EQ(lines_in(located(ledger), FindingKind::fault), Lines{});
  EXPECT_EQ(runs, 1U);
}

TEST_F(Locate, AStrayThatFaultsElsewhereThisTimeStillHasItsLine) {
  const OpId launch = run_kernel(one, "crash", [this](Thread& thread) {
    thread.load(data, wild_word + 1);
    Thread::fault();
  });
  Ledger ledger;
  ledger
      .add({.kind = FindingKind::invalid_pointer,
            .error = illegal_address,
            .operations = {{Role::access, launch}}})
      .suspect = {.kind = FindingKind::invalid_pointer,
                  .operation = launch,
                  .bytes = {{{data.address + 4 * wild_word, 4}}},
                  .seen = true};
  EXPECT_EQ(lines_in(located(ledger), FindingKind::invalid_pointer),
            Lines{std::format("read of {:#x} at +0x0, block (0,0,0) thread (0,0,0)",
                              data.address + 4 * wild_word + 4)});
}

TEST_F(Locate, APackKeepsTheInstructions) {
  overrun();
  const Report report = located(checked());
  const Json saved = Json::parse(SavedFindings::from(report).text())["findings"][0];
  ASSERT_EQ(report.findings.at(0).instructions.size(), 1U);
  EXPECT_EQ(read_instructions(saved["instructions"]), report.findings[0].instructions);
}

TEST_F(Locate, APlanFromAFileMayNotAskForIt) {
  const OpId launch = produce();
  EXPECT_TRUE(has(rejection([&] { validate(model(), {.task = task::Locate{{launch}}}); }), "locate: "));
}

TEST(Hits, APcBelongsToTheFunctionThatHoldsItOrIsLeftOut) {
  const task::Locate queries{{OpId{3}}};
  const auto hit = [](uint64_t pc, uint32_t is_whole = 1) {
    return probe::Hit{.pc = pc, .is_whole = is_whole};
  };
  const std::vector hits{hit(0x1010), hit(0x1100), hit(0x820), hit(0x1020, 0),
                         probe::Hit{.pc = 0x1030, .query = 1, .is_whole = 1}};
  const auto answers = answers_from(
      queries, hits, {{OpId{3}, {{"kernel", {Address{0x1000}, 0x100}}, {"callee", {Address{0x800}, 0x80}}}}});
  EXPECT_EQ(answers.at(0),
            (std::vector<Instruction>{{.launch = OpId{3}, .function = "kernel", .offset = 0x10},
                                      {.launch = OpId{3}, .function = "callee", .offset = 0x20}}));
}

TEST(Watches, MatchToTheByteWhereTheMemoryNowLies) {
  // The second word of every 64 bytes, of a variable that has moved by 0x1008.
  const task::Locate queries{{OpId{1}, Query::Sought::bytes, {{{Address{0x1000}, 128}, 0xf0}}},
                             {OpId{2}, Query::Sought::wild_address},
                             {OpId{1}, Query::Sought::misaligned_address}};
  const auto watches = watches_for(queries, OpId{1}, [](Address recorded) { return recorded + 0x1008; });
  const auto answered = [&](uint64_t address, uint32_t size) {
    std::string numbers;
    for (const probe::Watch& watch : watches) {
      if (probe::is_watched(watch, address, size, [](uint64_t) { return true; }))
        numbers += std::to_string(watch.query);
    }
    return numbers;
  };
  EXPECT_EQ(answered(0x200c, 4), "0");
  EXPECT_EQ(answered(0x2000, 16), "0");
  EXPECT_EQ(answered(0x204f, 1), "0");
  for (const uint64_t beside : {0x2008U, 0x2010U, 0x1fccU, 0x208cU})
    EXPECT_EQ(answered(beside, 4), "") << beside;
  EXPECT_EQ(answered(0x3002, 4), "2");
  EXPECT_EQ(answered(0x3004, 6), "");
}

}  // namespace
}  // namespace culprit::testing
