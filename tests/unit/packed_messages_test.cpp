// A long trace's operations are compressed in runs, and read as they were.

#include "capture_format/file/packed_messages.h"

#include <gtest/gtest.h>

#include <cstring>

#include "capture_format/file/abridged.h"
#include "capture_format/file/compact.h"
#include "capture_format/file/compression.h"
#include "checks.h"
#include "tests/support/files.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

class PackedMessages : public ::testing::Test {
 protected:
  // The threads take turns call by call, so that all their runs are in use at once.
  void record(uint64_t calls, uint32_t threads, size_t reason_bytes = 8) {
    TraceWriter writer = new_writer(path, {.file_size = 256 << 20, .segment_operations = 7000});
    std::vector<TraceWriter::Appender> appenders;
    appenders.reserve(threads);
    while (appenders.size() < threads) appenders.emplace_back(writer);
    for (uint64_t call = 1; call <= calls; ++call) {
      const auto thread = static_cast<uint32_t>(call % threads);
      const Body body = call % 1000 == 0 ? Body(Gap{std::string(reason_bytes, 'x')})
                                         : Memset{{Address{call * 8}, Space::device, 8}, call};
      appenders[thread].append({.entered = Tick{2 * call - 1},
                                .returned = Tick{2 * call},
                                .thread = ThreadId{thread + 1},
                                .stream = StreamId{thread + 1},
                                .body = body});
    }
  }

  uint64_t count_packed() const {
    uint64_t packed = 0;
    scan_records(MappedFile(path).bytes(),
                 [&](const Record& record) { packed += record.run.empty() ? 0 : 1; });
    return packed;
  }

  ScratchFolder folder;
  std::filesystem::path path = folder / "app.culprit";
};

TEST_F(PackedMessages, ALongTraceShrinksAndReadsTheSame) {
  for (const uint32_t threads : {1U, 3U, 40U}) {
    std::filesystem::remove(path);
    record(20'000, threads);
    const Trace plain = read_trace(path);
    const Trace part = read_trace_between(path, OpId{9000}, OpId{9100});
    const uint64_t size = file_size(path);
    // The second time, runs are unpacked and packed again.
    for (int pass = 0; pass < 2; ++pass) {
      compact_trace(path);
      EXPECT_EQ(count_packed(), 20'000U);
      EXPECT_LT(file_size(path), size / 8);
      EXPECT_TRUE(read_trace(path).operations == plain.operations);
      EXPECT_TRUE(read_trace_between(path, OpId{9000}, OpId{9100}).operations == part.operations);
    }
  }
}

TEST_F(PackedMessages, AMessageThatIsLargerThanARunIsKept) {
  record(3000, 1, 2 * MessageRun::most_bytes);
  const Trace plain = read_trace(path);
  compact_trace(path);
  EXPECT_EQ(count_packed(), 2997U);
  EXPECT_TRUE(read_trace(path).operations == plain.operations);
}

TEST_F(PackedMessages, ACutKeepsTheRunsBeforeItAndThenAGap) {
  record(20'000, 1);
  const Trace whole = read_trace(path);
  compact_trace(path);
  std::filesystem::resize_file(path, file_size(path) / 2);
  const Trace torn = read_trace(path);
  ASSERT_GT(torn.operations.size(), 5000U);
  EXPECT_TRUE(std::equal(torn.operations.begin(), torn.operations.end() - 1, whole.operations.begin()));
  EXPECT_EQ(torn.operations.back().body, Body(Gap{"the file is cut short here"}));
}

TEST_F(PackedMessages, ARunThatLiesAboutItsSizesIsRefused) {
  const auto refusal_of = [](Bytes contents) {
    std::vector<std::byte> packed;
    append_compressed(packed, contents);
    return rejection([&] { MessageRun(packed).for_each([](Bytes, uint32_t) {}); });
  };
  for (const uint64_t size : {uint64_t{9}, UINT64_MAX}) {
    const std::array<uint64_t, 2> words{size, 0};
    EXPECT_TRUE(has(refusal_of(std::as_bytes(std::span(words))), "do not unpack"));
  }
  EXPECT_TRUE(has(refusal_of(bytes_of("short")), "do not unpack"));
  EXPECT_TRUE(has(refusal_of(bytes_of(std::string(MessageRun::most_bytes + 8, '\0'))), "do not unpack"));
  EXPECT_TRUE(has(rejection([] { MessageRun(bytes_of("no frame at all")).packed(); }), "do not unpack"));
}

}  // namespace
}  // namespace culprit::testing
