// Recordings of runs that faulted or gave a wrong result, on the pretend GPU.

#include "earned.h"

namespace culprit::testing {
namespace {

TEST_F(Earned, ARaceThatSpoiltTheRecordedRunIsSaidToHaveDoneSo) {
  produce();
  run_kernel(other, "consume",
             [&](Thread& thread) { thread.store(result, 0, thread.digest(data) + (runs == 0 ? 1 : 0)); });
  const OpId readback = read_back(other, result);
  expect(Verdict::found, std::format("the bug struck in the recorded run: #{} ", readback));
}

TEST_F(Earned, AReadbackThatDiffersForAnotherReasonIsNotLaidAtARacesDoor) {
  produce();
  consume(result);
  read_back(other, result);
  run_kernel(other, "clock", [&](Thread& thread) { thread.store(aside, 0, runs == 0 ? 1 : 2); });
  read_back(other, aside);
  const Report report = reported();
  EXPECT_EQ(report.verdict, Verdict::found);
  EXPECT_FALSE(has(text_of(report), "the bug struck"));
}

TEST_F(Earned, AFaultNamesTheLastWriterOfItsBadIndexWhicheverErrorThePointerGave) {
  const OpId scratch = run_kernel(one, "scratch", [&](Thread& thread) { thread.fill(data, 1 << 30); });
  run_kernel(one, "bystander", [&](Thread& thread) { thread.fill(aside, 1); });
  run_kernel(one, "gather",
             [&](Thread& thread) {
               if (thread.load(data, 0) != 0) Thread::fault();
             },
             {data.address, aside.address});
  fail(sync(one), invalid_address_space);
  const Report report = reported();
  ASSERT_EQ(report.findings.size(), 1U) << text_of(report);
  EXPECT_EQ(with_role(report.findings[0], Role::writer), scratch);
}

}  // namespace
}  // namespace culprit::testing
