// What flight mode keeps.

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "capture_format/file/compact.h"
#include "capture_format/file/numbering.h"
#include "checks.h"
#include "diagnose/blame.h"
#include "diagnose/names.h"
#include "tests/support/files.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

constexpr uint64_t small_ring = 64 << 10;

// Writes numbered launches, each with a stack and a kernel that only a few others share.
class Flight {
 public:
  Flight(const std::filesystem::path& path, WriterLimits limits)
      : writer(new_writer(path, limits, [this](const auto& take) { std::ranges::for_each(live, take); })) {
    writer.define(Process{.program = "executor"});
    writer.define(Binary{BinaryId{1}, "/opt/libcudf.so"});
  }

  Operation next(Body body, StreamId stream = StreamId{1}) {
    ++count;
    return {.entered = Tick{2 * count - 1},
            .returned = Tick{2 * count},
            .stream = stream,
            .body = std::move(body)};
  }

  Operation launch(StreamId stream = StreamId{1}) {
    const auto site = static_cast<uint32_t>(count / 10 + 1);
    if (std::exchange(last_site, site) != site) {
      writer.define(Stack{StackId{site}, {{BinaryId{1}, site}}});
      writer.define(Kernel{.id = KernelId{site}, .name = std::format("kernel{}", site)});
    }
    Operation operation = next(Launch{KernelId{site}}, stream);
    operation.stack = StackId{site};
    operation.left_breadcrumb = true;
    appender.append(operation);
    return operation;
  }

  void fail(std::vector<Breadcrumb> finished) {
    Operation fault = next(Sync{SyncScope::context}, {});
    fault.result = illegal_address;
    fault.finished = std::move(finished);
    writer.keep_all();
    appender.append(fault);
  }

  std::vector<Operation> live;
  TraceWriter writer;
  TraceWriter::Appender appender{writer};
  uint64_t count = 0;
  uint32_t last_site = 0;
};

class Rings : public ::testing::Test {
 protected:
  // Gives the number of the last.
  static uint64_t expect_unbroken_launches(const Trace& trace) {
    uint64_t last = 0;
    for (const Operation& operation : trace.operations) {
      if (!operation.is<Launch>()) continue;
      const uint64_t number = operation.returned.value / 2;
      EXPECT_TRUE(last == 0 || number == last + 1) << number << " follows " << last;
      EXPECT_EQ(full_name(trace, operation), std::format("kernel{}", (number - 1) / 10 + 1));
      EXPECT_EQ(trace.binaries.at(trace.stacks.at(operation.stack).frames.at(0).binary).path,
                "/opt/libcudf.so");
      last = number;
    }
    return last;
  }

  ScratchFolder folder;
  std::filesystem::path path = folder / "app.culprit";
};

TEST_F(Rings, OneThatHasNotTurnedHasNoGap) {
  Flight flight(path, {small_ring, Mode::flight});
  for (int launch = 0; launch < 50; ++launch) flight.launch();
  const Trace trace = read_trace(path);
  EXPECT_EQ(trace.operations.size(), 50U);
  EXPECT_TRUE(trace.starts_in_flight_mode);
}

TEST_F(Rings, TheLatestOperationsStayWithAllThatTheyReferToAtEveryMoment) {
  Flight flight(path, {small_ring, Mode::flight});
  const Operation allocation = flight.next(Alloc{MemoryKind::device, {Address{0x1000}, 64}}, {});
  flight.live.push_back(allocation);
  flight.appender.append(allocation);
  while (flight.count < 20'000) {
    flight.launch();
    if (flight.count % 331 != 0) continue;
    const Trace trace = read_trace(path);
    ASSERT_EQ(expect_unbroken_launches(trace), flight.count);
    ASSERT_GT(trace.operations.size(), 100U);
    ASSERT_EQ(std::ranges::count(trace.operations, allocation.body, &Operation::body), 1);
    ASSERT_EQ(trace.process.program, "executor");
    ASSERT_EQ(file_size(path), small_ring);
  }
}

TEST_F(Rings, CompactionKeepsATurnedRing) {
  {
    Flight flight(path, {small_ring, Mode::flight});
    while (flight.count < 5000) flight.launch();
  }
  const Trace before = read_trace(path);
  compact_trace(path);
  EXPECT_LT(file_size(path), small_ring);
  EXPECT_TRUE(read_trace(path).operations == before.operations);
}

TEST_F(Rings, DefinitionsOutOfUseAreForgottenButNotThoseOfLiveObjects) {
  Flight flight(path, {small_ring, Mode::flight});
  flight.writer.define(Stack{StackId{1 << 30}, {{BinaryId{1}, 77}}});
  flight.live.push_back(flight.next(Alloc{MemoryKind::device, {Address{0x1000}, 64}}, {}));
  flight.live.back().stack = StackId{1 << 30};
  for (uint32_t step = 1; flight.writer.epoch() < 2; ++step) {
    ASSERT_LT(step, 100'000U);
    flight.writer.define(NvtxRange{NvtxId{step}, std::string(250, 'x')});
    flight.appender.append(flight.next(Sync{}));
  }
  for (int sync = 0; sync < 1000; ++sync) flight.appender.append(flight.next(Sync{}));
  EXPECT_EQ(read_trace(path).stacks.at(StackId{1 << 30}).frames.at(0).offset, 77U);
}

TEST_F(Rings, AKernelThatIsNeverDefinedAgainIsStillNamedAfterEveryTurn) {
  Flight flight(path, {small_ring, Mode::flight});
  flight.writer.define(Kernel{.id = KernelId{1}, .name = "steady"});
  while (flight.count < 5000) flight.appender.append(flight.next(Launch{KernelId{1}}));
  const Trace trace = read_trace(path);
  ASSERT_LT(trace.operations.size(), 1000U);
  EXPECT_EQ(full_name(trace, trace.operations.back()), "steady");
}

TEST_F(Rings, ADefinitionThatChangesAfterItsUseIsWrittenAgain) {
  Flight flight(path, {small_ring, Mode::flight});
  const Operation first = flight.launch();
  flight.writer.define(Stack{first.stack, {{BinaryId{1}, 77}}});
  flight.launch();
  EXPECT_EQ(read_trace(path).stacks.at(first.stack).frames.at(0).offset, 77U);
}

TEST_F(Rings, LaunchesOfMoreShapesThanTheEncoderKeepsAreAllWhole) {
  Flight flight(path, {64 * small_ring, Mode::flight});
  flight.writer.define(Kernel{.id = KernelId{1}, .name = "any"});
  std::vector<Body> written;
  for (size_t step = 0; step < 1200; ++step) {
    // Each new size comes between two launches of one that stays in use.
    const std::vector arguments(step % 2 == 0 ? 8 : step / 2, static_cast<std::byte>(step));
    written.emplace_back(Launch{.kernel = KernelId{1}, .arguments = arguments});
    flight.appender.append(flight.next(written.back()));
  }
  EXPECT_TRUE(std::ranges::equal(read_trace(path).operations, written, {}, &Operation::body));
}

TEST_F(Rings, TooManyLiveObjectsAndTooLargeACallAreSaidAndStopNothing) {
  Flight flight(path, {small_ring, Mode::flight});
  while (flight.count < 1000)
    flight.live.push_back(flight.next(Alloc{MemoryKind::device, {Address{flight.count << 12}, 64}}, {}));
  while (flight.count < 3000) flight.launch();
  flight.appender.append(flight.next(Launch{.arguments = std::vector<std::byte>(30'000)}));
  std::string reasons;
  for (const Operation& operation : read_trace(path).operations) {
    if (const auto* gap = operation.as<Gap>()) reasons += gap->reason;
  }
  EXPECT_TRUE(has(reasons, "too small for all the live objects"));
  EXPECT_TRUE(has(reasons, "too large for the ring"));
  EXPECT_EQ(flight.writer.stopped(), StopReason::none);
}

TEST_F(Rings, EchoesNeverOverwriteTheFault) {
  Flight flight(path, {small_ring, Mode::flight});
  while (flight.count < 5000) flight.launch();
  const Operation guilty = flight.launch();
  for (int echo = 0; echo < 5000; ++echo) flight.fail({{guilty.stream, Tick{guilty.returned.value - 2}}});
  EXPECT_EQ(flight.writer.stopped(), StopReason::ring_keeps_fault);
  for (const Trace& trace : {read_trace(path), read_end_of_trace(path, 2)}) {
    const auto blame = assign_blame(trace);
    ASSERT_EQ(blame->candidates.size(), 1U);
    EXPECT_EQ(trace[blame->candidates[0].operation].returned, guilty.returned);
  }
}

TEST_F(Rings, WorkThatOutlastsTheRingIsStillACandidate) {
  Flight flight(path, {small_ring, Mode::flight});
  Operation unfinished = flight.launch(StreamId{2});
  unfinished.body = Gap{"still running", false};
  flight.live.push_back(unfinished);
  while (flight.count < 5000) flight.launch();
  flight.fail({{StreamId{1}, Tick{2 * flight.count}}});
  const Trace trace = read_trace(path);
  const auto blame = assign_blame(trace);
  ASSERT_EQ(blame->candidates.size(), 1U);
  EXPECT_EQ(short_name(trace, trace[blame->candidates[0].operation]), "earlier work");
}

TEST_F(Rings, WorkBeforeTheSizeLimitIsNotAccusedOnceItsBreadcrumbsAreReclaimed) {
  Flight flight(path, {4 * small_ring});
  flight.launch(StreamId{2});
  while (flight.count < 10'000) flight.launch();
  const Operation guilty = flight.launch();
  flight.fail({{guilty.stream, Tick{guilty.returned.value - 2}}});
  for (const Trace& trace : {read_trace(path), read_end_of_trace(path, 2)}) {
    const auto blame = assign_blame(trace);
    ASSERT_EQ(blame->candidates.size(), 1U);
    EXPECT_EQ(trace[blame->candidates[0].operation].returned, guilty.returned);
  }
}

TEST_F(Rings, TheEndOfAFullTraceIsItsLastTwoSegments) {
  Flight flight(path, {.file_size = 1 << 30, .segment_operations = 100});
  while (flight.count < 1050) flight.launch();
  const Trace trace = read_end_of_trace(path, 2);
  EXPECT_EQ(expect_unbroken_launches(trace), 1050U);
  EXPECT_EQ(trace.operations.size(), 151U);
}

TEST_F(Rings, TheEndOfATraceIsNumberedAsTheWholeIs) {
  for (const WriterLimits limits : {WriterLimits{.file_size = 1 << 30, .segment_operations = 100},
                                    WriterLimits{small_ring, Mode::flight}, WriterLimits{4 * small_ring}}) {
    std::filesystem::remove(path);
    Flight flight(path, limits);
    while (flight.count < 3000) {
      flight.launch();
      if (flight.count % 500 < 3) {
        flight.live.push_back(flight.next(Alloc{MemoryKind::device, {Address{flight.count << 12}, 64}}, {}));
        flight.appender.append(flight.live.back());
      }
      if (flight.count % 30 != 0) continue;
      const GraphId graph{static_cast<uint32_t>(flight.count)};
      const GraphNode node{.body = Memset{{Address{0x1000}, Space::device, 8}}};
      flight.writer.define(Graph{graph, std::vector(flight.count / 30 % 4 + 1, node)});
      flight.appender.append(flight.next(GraphLaunch{graph, GraphExecId{1}}));
    }
    const Trace whole = read_trace(path);
    const Trace end = read_end_of_trace(path, 2);
    ASSERT_LT(end.operations.size(), whole.operations.size());
    EXPECT_FALSE(numbers_in_whole_trace(end, {}));
    const auto numbers = numbers_in_whole_trace(end, std::chrono::minutes(1));
    for (const Operation& operation : end.operations) {
      if (operation.is<Gap>()) continue;
      ASSERT_TRUE((*numbers)[operation.id]);
      ASSERT_EQ(whole[(*numbers)[operation.id]].entered, operation.entered);
    }
  }
}

TEST_F(Rings, ALookByAnotherProcessAtItsStartDoesNotCostItsLock) {
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  const Descriptor looking(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  ASSERT_EQ(flock(looking.get(), LOCK_SH), 0);
  std::jthread looker([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    flock(looking.get(), LOCK_UN);
  });
  const TraceWriter writer(std::move(file), TraceId{1}, {small_ring, Mode::flight}, [](const auto&) {});
  looker.join();
  EXPECT_TRUE(is_being_written(path));
}

TEST_F(Rings, AKillAtAnyMomentLeavesItWhole) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    std::filesystem::remove(path);
    const Mapping shared = map_memory(4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS);
    auto& written = *new (shared.get()) std::atomic<uint64_t>();
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) {
      alarm(60);
      for (Flight flight(path, {small_ring, Mode::flight});; written = flight.count) flight.launch();
    }
    while (written < 1 + seeded_draw(seed, 0) % 3000) std::this_thread::yield();
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    ASSERT_GE(expect_unbroken_launches(read_trace(path)), written.load());
  }
}

TEST_F(Rings, AFlippedBitIsRefusedOrChangesNothingOrShowsAsAGap) {
  {
    Flight flight(path, {small_ring, Mode::flight});
    while (flight.count < 3000) flight.launch();
  }
  const std::string stored = read_file(path);
  const std::vector<Operation> whole = read_trace(path).operations;
  int refused = 0;
  for (uint64_t seed = 0; seed < 1500; ++seed) {
    std::string file = stored;
    const uint64_t bit = seed < 1024 ? seed : seeded_draw(seed, 0) % (8 * file.size());
    file[bit / 8] = static_cast<char>(file[bit / 8] ^ (1 << bit % 8));
    write_file(path, file);
    try {
      const std::vector<Operation> read = read_trace(path).operations;
      const auto gaps = [](const auto& operations) {
        return std::ranges::count_if(operations, &Operation::is<Gap>);
      };
      ASSERT_TRUE(read == whole || gaps(read) > gaps(whole)) << "bit " << bit;
    } catch (const BadInput&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 500);
}

}  // namespace
}  // namespace culprit::testing
