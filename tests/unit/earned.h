#pragma once

#include "checks.h"
#include "pretend_gpu.h"
#include "replay/prove/replay.h"
#include "report/text_report.h"
#include "report/wrapping.h"

namespace culprit::testing {

// Writes a program for the pretend GPU, checks it, and looks at the verdict.
class Earned : public ::testing::Test, protected PretendGpu {
 protected:
  OpId produce(uint32_t value = 7) {
    return run_kernel(one, "produce", [=, this](Thread& thread) { thread.fill(data, value); });
  }
  OpId consume(const Region& into) {
    return run_kernel(other, "consume",
                      [=, this](Thread& thread) { thread.store(into, 0, thread.digest(data)); });
  }
  // A float sum by atomics: its last bits differ in every run.
  OpId sum_noisily(StreamId stream, const Region& from, const Region& into) {
    return run_kernel(stream, "sum", [=](Thread& thread) {
      thread.store(into, 0, thread.digest(from) / 2 + thread.chance() % 100);
    });
  }
  OpId lack_barrier(const Region& into) {
    return run_kernel(one, "racy",
                      [=](Thread& thread) { thread.store(into, 0, thread.loses_race() ? 1 : 2); });
  }

  // The host reads an id that atomics chose, and gives a later kernel a table that fits only that id.
  void decide_on_an_id(bool with_checkpoint, uint32_t ids = UINT32_MAX) {
    run_kernel(one, "insert", [=, this](Thread& thread) {
      thread.store(aside, 0, thread.chance() % ids);
      if (runs == 0) recorded_id = thread.load(aside, 0);
    });
    read_back(one, aside);
    if (with_checkpoint) take_checkpoint();
    run_kernel(one, "look_up", [this](Thread& thread) {
      if (thread.load(aside, 0) != recorded_id) Thread::fault();
    });
    sync_context();
  }

  Report reported(const CheckScope& scope = {}) { return worded(model().trace(), checked(scope)); }
  std::string text_of(const Report& report) {
    Symbolizer symbols(model().trace(), {});
    return unwrapped(text_report(model().trace(), symbols, report));
  }

  // Its plan must show it again.
  Finding expect_found(FindingKind kind, std::string_view proof) {
    const Report report = reported();
    EXPECT_EQ(report.findings.size(), 1U) << text_of(report);
    const Finding& finding = report.findings.at(0);
    EXPECT_EQ(name_of(finding.kind), name_of(kind));
    EXPECT_TRUE(has(finding.facts.back().text, proof));
    EXPECT_EQ(judge(replay(bench(), read_plan(finding.plan))), Verdict::found);
    return finding;
  }
  void expect(Verdict verdict, std::string_view words) {
    const Report report = reported();
    EXPECT_EQ(name_of(report.verdict), name_of(verdict)) << text_of(report);
    EXPECT_TRUE(has(text_of(report), words));
  }

  StreamId one = stream();
  StreamId other = stream();
  Region data = zeroed();
  Region result = zeroed();
  Region aside = zeroed();
  uint32_t recorded_id = 0;
};

}  // namespace culprit::testing
