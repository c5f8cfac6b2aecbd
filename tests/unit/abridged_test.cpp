// An abridged trace must give the answers of the whole one.

#include "capture_format/file/abridged.h"

#include <gtest/gtest.h>

#include <random>

#include "diagnose/explain.h"
#include "diagnose/standing.h"
#include "report/json_report.h"
#include "tests/support/files.h"
#include "tests/support/random_program.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

std::string explained(const Trace& trace) {
  Symbolizer symbols(trace, {});
  return json_report(trace, symbols, worded(trace, explain(trace))).dump(1);
}

// Work leaves breadcrumbs, which later calls see after a while. The last call meets a fault.
void add_breadcrumbs_and_a_fault(Trace& trace, uint64_t seed) {
  std::mt19937 random(seed);
  std::map<StreamId, Tick> requested;
  for (Operation& operation : trace.operations) {
    if (is_fatal(operation)) operation.result = out_of_memory;
    for (const auto [stream, returned] : requested) {
      if (returned < operation.entered && random() % 8 == 0) operation.finished.push_back({stream, returned});
    }
    operation.left_breadcrumb = operation.succeeded() && (is_work(operation) || operation.is<HostFunction>());
    if (operation.left_breadcrumb) requested[operation.stream] = operation.returned;
  }
  trace.operations.back().result = illegal_address;
}

class Abridged : public ::testing::Test {
 protected:
  ScratchFolder folder;
  std::filesystem::path path = folder / "a.culprit";
};

TEST_F(Abridged, RandomFaultsAreExplainedAlike) {
  uint64_t shortened = 0;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    Trace trace = random_program(seed, 150);
    add_breadcrumbs_and_a_fault(trace, seed);
    write_trace(trace, path);
    const Trace abridged = read_trace_for_blame(path, 0);
    ASSERT_EQ(explained(abridged), explained(read_trace(path))) << "seed " << seed;
    shortened += abridged.left_out > 20 ? 1 : 0;
    std::filesystem::remove(path);
  }
  EXPECT_GT(shortened, 150U);
}

TEST_F(Abridged, OldWorkThatNeverFinishedIsStillToBlame) {
  TraceBuilder program;
  const StreamId busy = program.stream();
  const StreamId stuck = program.stream();
  const Region freed = program.alloc();
  const auto work_for_long = [&] {
    for (int step = 0; step < 100; ++step) {
      const OpId work = program.leave_breadcrumb(program.launch(busy));
      program.saw_finished(program.sync(busy), work);
    }
  };
  program.free(freed);
  const OpId free = program.last();
  work_for_long();
  const OpId guilty = program.leave_breadcrumb(program.launch(stuck, "dangling", {freed.address}));
  work_for_long();
  program.fail(program.sync_context());
  write_trace(program.build(), path);

  const Trace abridged = read_trace_for_blame(path, 0);
  EXPECT_EQ(abridged.left_out, 199U);
  EXPECT_EQ(read_trace_for_blame(path, 50).left_out, 149U);
  EXPECT_EQ(read_trace_for_blame(path).left_out, 0U);
  const Involved blamed = explain(abridged).findings().front().operations.front();
  EXPECT_EQ(blamed.operation, guilty);
  EXPECT_TRUE(blamed.remark.ends_with(std::format("which #{} had freed", free))) << blamed.remark;
}

TEST_F(Abridged, MemoryThatAFinishedGraphAllocatedIsLive) {
  TraceBuilder program;
  const StreamId stream = program.stream();
  const Range memory{Address{0x3'0200'0000}, 256};
  program.trace().graphs[GraphId{1}] = {GraphId{1}, {{.body = Alloc{MemoryKind::pool, memory}}}};
  const auto launch_graph = [&] {
    program.leave_breadcrumb(program.call("cuGraphLaunch", GraphLaunch{GraphId{1}, GraphExecId{1}}, stream));
  };
  launch_graph();
  program.call("cuMemFreeAsync", Free{MemoryKind::pool, memory.begin}, stream);
  launch_graph();
  for (int step = 0; step < 10; ++step) {
    const OpId work = program.leave_breadcrumb(program.launch(stream));
    program.saw_finished(program.sync(stream), work);
  }
  program.leave_breadcrumb(program.launch(stream, "innocent", {memory.begin}));
  program.fail(program.sync_context());
  write_trace(program.build(), path);

  const Trace abridged = read_trace_for_blame(path, 0);
  ASSERT_GT(abridged.left_out, 10U);
  EXPECT_EQ(explain(abridged).findings().front().operations.front().remark, "");
  EXPECT_EQ(explained(abridged), explained(read_trace(path)));
}

TEST_F(Abridged, AThreadWhoseCallHasReturnedLongAgoIsNotSaidToWait) {
  TraceBuilder program;
  const StreamId stream = program.stream();
  const Tick entered = program[program.on_thread(2).sync(stream)].entered;
  program.on_thread(1);
  for (int step = 0; step < 10; ++step) {
    const OpId work = program.leave_breadcrumb(program.launch(stream));
    program.saw_finished(program.sync(stream), work);
  }
  write_trace(program.build(), path);

  const Trace abridged = read_trace_for_blame(path, 0);
  ASSERT_GT(abridged.left_out, 10U);
  const Status status{.tick = entered, .calls = {{.thread = ThreadId{2}, .entered = entered}}};
  EXPECT_TRUE(standing_of(abridged, status, std::chrono::seconds(1)).threads.empty());
}

TEST_F(Abridged, ARangeHasTheOperationsOfTheWholeTrace) {
  write_trace(random_program(1, 300), path);
  const Trace whole = read_trace(path);
  const Trace part = read_trace_between(path, OpId{200}, OpId{220});
  EXPECT_EQ(part.operation_count(), whole.operations.size());
  EXPECT_LT(part.operations.size(), 150U);
  for (OpId id{200}; id.value <= 220; ++id.value) EXPECT_TRUE(part[id] == whole[id]) << id.value;
}

}  // namespace
}  // namespace culprit::testing
