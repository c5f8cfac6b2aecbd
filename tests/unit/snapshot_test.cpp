// What a trace keeps when it starts anew from a snapshot.

#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "capture_format/file/compact.h"
#include "checks.h"
#include "interpose/snapshot/trigger.h"
#include "replay/model/model.h"
#include "tests/support/files.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t page_size = 64 << 10;
constexpr Range memory{Address{0x7f0000000000}, 2 * page_size};

std::string page_of(uint64_t round) {
  std::string page(page_size, '.');
  return page.replace(0, 20, std::format("{:020}", round));
}

// Each snapshot has a page that stays and one that names its round, as do the calls that follow.
class Roller {
 public:
  Roller(const std::filesystem::path& path, WriterLimits limits) : writer(new_writer(path, limits)) {}

  bool snapshot(uint64_t round) {
    Copy restore;
    for (const uint64_t content : {uint64_t{0}, round}) {
      const auto name = writer.pages().save(bytes_of(page_of(content)));
      if (!name) return false;
      const Address to = memory.begin + restore.transfers.size() * page_size;
      restore.transfers.push_back({pageable(page_size), {to, Space::device, page_size}, name, true});
    }
    const std::array operations{next(Alloc{MemoryKind::device, memory}), next(restore, StreamId{1})};
    return writer.restart_from(operations);
  }

  void work(uint64_t round, int calls) {
    for (int call = 0; call < calls; ++call) appender_.append(next(SetLimit{0, round}));
  }

  TraceWriter writer;

 private:
  Operation next(Body body, StreamId stream = {}) {
    ticks_ += 2;
    return {.entered = Tick{ticks_ - 1}, .returned = Tick{ticks_}, .stream = stream, .body = std::move(body)};
  }

  TraceWriter::Appender appender_{writer};
  uint64_t ticks_ = 0;
};

class Snapshot : public ::testing::Test {
 protected:
  // Checks that the trace is one snapshot and calls of the same round, and gives that round.
  uint64_t round_in_trace() const {
    const Trace trace = read_trace(path);
    EXPECT_TRUE(trace.starts_from_snapshot);
    EXPECT_EQ(trace[OpId{1}].as<Alloc>()->range, memory);
    const auto page = [&](size_t index) {
      const Bytes bytes = trace.blobs.get(*trace[OpId{2}].as<Copy>()->transfers.at(index).source);
      return std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    };
    EXPECT_EQ(page(0), page_of(0));
    const uint64_t round = std::stoull(page(1));
    for (const Operation& call : std::span(trace.operations).subspan(2)) {
      if (call.is<Gap>()) break;
      EXPECT_EQ(call.as<SetLimit>()->value, round);
    }
    return round;
  }

  ScratchFolder folder;
  std::filesystem::path path = folder / "app.culprit";
};

TEST_F(Snapshot, TheStatusOutlastsNewSegmentsAndRolls) {
  Roller roller(path, {.file_size = 16 << 20, .segment_operations = 10, .awaits_snapshot = true});
  const Status status{.nanoseconds = 5, .streams = {{StreamId{1}, Tick{2}, 3}}};
  roller.writer.set_status({}, status);
  for (const uint64_t round : {1U, 2U}) {
    ASSERT_TRUE(roller.snapshot(round));
    EXPECT_EQ(read_status(read_trace(path), true), status);
    roller.work(round, 100);
    EXPECT_EQ(read_status(read_trace(path), true), status);
  }
}

TEST_F(Snapshot, RollingReusesTheSpaceOfWhatItDrops) {
  Roller roller(path, {uint64_t{1} << 20});
  for (uint64_t round = 1; round <= 200; ++round) {
    ASSERT_TRUE(roller.snapshot(round)) << round;
    roller.work(round, 100);
  }
  EXPECT_EQ(round_in_trace(), 200);
  EXPECT_EQ(read_trace(path).operations.size(), 102);
  EXPECT_LT(std::filesystem::file_size(path), 6 * page_size);
}

TEST_F(Snapshot, ByItselfItIsNoWorkToCallClean) {
  ASSERT_TRUE(Roller(path, {uint64_t{1} << 20}).snapshot(1));
  const Model model(read_trace(path));
  EXPECT_EQ(model.operations().size(), 2);
  EXPECT_FALSE(model.has_work());
}

TEST_F(Snapshot, OneThatDoesNotFitLeavesTheLast) {
  Roller roller(path, {4 * page_size});
  ASSERT_TRUE(roller.snapshot(1));
  roller.work(1, 10);
  EXPECT_FALSE(roller.snapshot(2));
  EXPECT_EQ(round_in_trace(), 1);
}

TEST_F(Snapshot, AWindowDropsTheCallsBeforeItAndSurvivesCompression) {
  {
    Roller roller(path, {.file_size = uint64_t{4} << 20, .awaits_snapshot = true});
    roller.work(0, 10);
    EXPECT_FALSE(roller.writer.saves_data());
    ASSERT_TRUE(roller.snapshot(1));
    roller.work(1, 3);
    roller.writer.end_full(StopReason::window_ended);
    roller.work(2, 4);
  }
  const std::vector<Operation> before = read_trace(path).operations;
  ASSERT_EQ(before.size(), 2 + 3 + 1 + 4);
  EXPECT_EQ(before[5].as<Gap>()->reason, end_of_window);
  compact_trace(path);
  EXPECT_LT(std::filesystem::file_size(path), page_size);
  EXPECT_EQ(read_trace(path).operations, before);
  EXPECT_EQ(round_in_trace(), 1);
}

TEST_F(Snapshot, AKillAtAnyMomentLeavesAWholeOne) {
  for (int attempt = 0; attempt < 100; ++attempt) {
    std::filesystem::remove(path);
    const pid_t child = fork();
    if (child == 0) {
      Roller roller(path, {uint64_t{1} << 20});
      for (uint64_t round = 1; roller.snapshot(round); ++round) {
        if (round == 1) raise(SIGSTOP);
        roller.work(round, 5);
      }
      _exit(1);
    }
    int status = 0;
    waitpid(child, &status, WUNTRACED);
    kill(child, SIGCONT);
    std::this_thread::sleep_for(attempt * 17us);
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    ASSERT_TRUE(WIFSIGNALED(status));
    EXPECT_GE(round_in_trace(), 1);
  }
}

TEST(Triggers, AmountsAreReachedAndNotBefore) {
  EXPECT_FALSE(Trigger::parse("op:5000").is_reached(4999, 1h));
  EXPECT_TRUE(Trigger::parse(" OP : 5000 ").is_reached(5000, {}));
  EXPECT_FALSE(Trigger::parse("time:30s").is_reached(UINT64_MAX, 29s));
  EXPECT_TRUE(Trigger::parse("time:30s").is_reached(0, 30s));
  EXPECT_FALSE(Trigger::parse("kernel:ns::gather*").is_reached(UINT64_MAX, 1h));
}

TEST(Triggers, ARangeMatchesAtAnyDepthButOnlyWhole) {
  const Trigger trigger = Trigger::parse("range:step 7");
  EXPECT_TRUE(trigger.is_inside("epoch 1 > step 7 > backward"));
  EXPECT_FALSE(trigger.is_inside("epoch 1 > step 70"));
  EXPECT_FALSE(trigger.is_inside(""));
  EXPECT_TRUE(trigger.is_inside("step 7@trainer > backward"));
  EXPECT_TRUE(Trigger::parse("range:*@trainer").is_inside("step 7@trainer > backward"));
  EXPECT_FALSE(Trigger::parse("range:*@trainer").is_inside("step 7@loader"));
}

TEST(Triggers, AWrongOneIsRefusedWithTheNearestWord) {
  EXPECT_TRUE(has(rejection([] { Trigger::parse("kernal:gather"); }), "kernel"));
  for (const char* text : {"op:many", "time:30", "kernel:", "range", "profiler:on"})
    EXPECT_TRUE(has(rejection([&] { Trigger::parse(text); }), "is not like")) << text;
}

}  // namespace
}  // namespace culprit::testing
