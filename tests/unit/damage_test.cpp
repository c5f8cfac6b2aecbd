// A trace that was cut short, damaged, or abandoned by its writer.

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "checks.h"
#include "diagnose/explain.h"
#include "replay/model/schedule.h"
#include "tests/support/files.h"
#include "tests/support/random_program.h"
#include "tests/support/trace_builder.h"
#include "verdict/judge.h"

namespace culprit::testing {
namespace {

class Damage : public ::testing::Test {
 protected:
  std::optional<Trace> try_to_read(std::string_view contents) {
    write_file(path, contents);
    try {
      return read_trace(path);
    } catch (const BadInput&) {
      return std::nullopt;
    }
  }

  ScratchFolder folder;
  std::filesystem::path path = folder / "app.culprit";
  std::filesystem::path stored_path = CULPRIT_FIXTURES "/two_suspects.culprit";
  std::string stored = read_file(stored_path);
};

// Tells the parent once `enough` operations are in, and goes on until it is killed.
[[noreturn]] void write_until_killed(const std::filesystem::path& path, uint64_t enough, int pipe) {
  TraceWriter writer = new_writer(path, {.file_size = 64 << 20, .segment_size = 1 << 20});
  TraceWriter::Appender appender(writer);
  for (uint64_t number = 1; writer.saves_data(); ++number) {
    const std::string bytes = std::to_string(number) + std::string(seeded_draw(0, number) % 9000, 'x');
    const Transfer upload{
        pageable(bytes.size()), {Address{8}, Space::device, bytes.size()}, appender.save(bytes_of(bytes))};
    appender.append({.entered = Tick{2 * number - 1},
                     .returned = Tick{2 * number},
                     .stream = StreamId{1},
                     .body = Copy{{upload}}});
    if (number == enough && write(pipe, "!", 1) != 1) _exit(1);
  }
  pause();
  _exit(1);
}

TEST_F(Damage, AKilledWriterLeavesAllThatItHadWritten) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const uint64_t enough = 1 + seeded_draw(seed, 0) % 500;
    std::filesystem::remove(path);
    std::array<int, 2> ends{};
    ASSERT_EQ(pipe(ends.data()), 0);
    const Descriptor reading(ends[0]);
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) write_until_killed(path, enough, ends[1]);
    close(ends[1]);
    char word = 0;
    EXPECT_EQ(read(reading.get(), &word, 1), 1);
    usleep(static_cast<useconds_t>(seeded_draw(seed, 1) % 2000));
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);

    const Trace trace = read_trace(path);
    ASSERT_GE(trace.operations.size(), enough);
    for (const Operation& operation : trace.operations) {
      // A child that outran the signal stops at the size limit.
      if (const auto* gap = operation.as<Gap>()) {
        ASSERT_TRUE(has(gap->reason, "size limit"));
      } else {
        ASSERT_EQ(operation.returned.value, 2 * operation.id.value);
      }
    }
  }
}

TEST_F(Damage, ATornTailYieldsAllBeforeItAndThenAGap) {
  TraceBuilder b;
  const StreamId stream = b.stream();
  for (int launch = 0; launch < 60; ++launch) b.launch(stream);
  const Trace whole = b.build();
  write_trace(whole, path);
  const std::string file = read_file(path);
  std::vector<size_t> operation_ends;
  scan_records(bytes_of(file), [&](const Record& record) {
    if (record.segment == shared_table) return;
    operation_ends.push_back(static_cast<size_t>(record.payload.data() - bytes_of(file).data()) +
                             record.payload.size());
  });
  ASSERT_EQ(operation_ends.size(), whole.operations.size());

  for (size_t size = 0; size < file.size(); size += 13) {
    const auto kept = std::ranges::upper_bound(operation_ends, size) - operation_ends.begin();
    const auto torn = try_to_read(file.substr(0, size));
    ASSERT_EQ(torn.has_value(), kept != 0) << "at " << size;
    if (!torn) continue;
    ASSERT_EQ(std::ssize(torn->operations), kept + 1) << "at " << size;
    ASSERT_TRUE(
        std::equal(whole.operations.begin(), whole.operations.begin() + kept, torn->operations.begin()));
    ASSERT_TRUE(torn->operations.back().is<Gap>());
  }
}

TEST_F(Damage, AZeroedTailKeepsAllThatACutThereKeeps) {
  TraceBuilder b;
  const StreamId stream = b.stream();
  for (int launch = 0; launch < 300; ++launch) b.launch(stream);
  const Trace source = b.build();
  const auto calls_in = [](const std::optional<Trace>& trace) {
    return trace ? std::ranges::count_if(trace->operations, &Operation::is<Launch>) : 0;
  };
  // The ring turns, so its tail lies in the middle of its calls.
  for (const Mode mode : {Mode::full, Mode::flight}) {
    std::filesystem::remove(path);
    {
      TraceWriter writer = new_writer(path, {mode == Mode::full ? 1U << 20 : 32U << 10, mode});
      for (const auto& [id, api] : source.apis) writer.define(api);
      for (const auto& [id, kernel] : source.kernels) writer.define(Kernel{.id = id, .name = kernel.name});
      TraceWriter::Appender appender(writer);
      for (Operation operation : source.operations) {
        operation.stack = {};
        operation.context = {};
        appender.append(operation);
      }
    }
    const std::string file = read_file(path);
    const auto all = calls_in(try_to_read(file));
    int losses = 0;
    for (size_t size = sizeof(FileHeader); size < file.size(); size += 509) {
      const auto kept = calls_in(try_to_read(file.substr(0, size)));
      const auto zeroed = try_to_read(file.substr(0, size) + std::string(file.size() - size, '\0'));
      // A record that ends in zeros is still whole.
      ASSERT_TRUE(calls_in(zeroed) == kept || calls_in(zeroed) == kept + 1) << "at " << size;
      if (!zeroed || calls_in(zeroed) == all) continue;
      ++losses;
      ASSERT_TRUE(std::ranges::any_of(zeroed->operations, [](const Operation& operation) {
        return operation.is<Gap>() && has(operation.as<Gap>()->reason, "cut short");
      }));
    }
    EXPECT_GT(losses, 30);
  }
}

TEST_F(Damage, APageOfZerosInTheMiddleIsAGap) {
  TraceBuilder b;
  const StreamId stream = b.stream();
  for (int launch = 0; launch < 300; ++launch) b.launch(stream);
  write_trace(b.build(), path);
  std::string file = read_file(path);
  const auto trace = try_to_read(file.replace(size_t{40} << 10, 4096, 4096, '\0'));
  ASSERT_TRUE(trace);
  ASSERT_NE(first_gap(*trace), nullptr);
  EXPECT_GT(first_gap(*trace)->id.value, 10U);
}

TEST_F(Damage, ATornRealTraceIsNeverCleanAndWhatPrecedesItsGapCanBeScheduled) {
  for (const char* name : {"/ordered_across_threads.culprit", "/ordered_by_host_function.culprit"}) {
    const Trace whole = read_trace(std::string(CULPRIT_FIXTURES) + name);
    const std::string file = read_file(whole.path);
    int opened = 0;
    for (size_t size = 1; size < file.size(); size += 499) {
      auto torn = try_to_read(file.substr(0, size));
      if (!torn) continue;
      ++opened;
      SCOPED_TRACE(std::string(name) + " at " + std::to_string(size));
      ASSERT_EQ(judge(explain(*torn)), Verdict::inconclusive);
      const Model model(std::move(*torn));
      ASSERT_TRUE(model.cut());
      ASSERT_TRUE(schedule(model, {.order = Order::seeded, .seed = size}));
    }
    EXPECT_GT(opened, 100);
  }
}

TEST_F(Damage, AFlippedBitIsRefusedOrChangesNothingOrShowsAsAGap) {
  const Trace whole = read_trace(stored_path);
  int refused = 0;
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    std::string file = stored;
    // The first seeds walk through the file's header and the first chunk's.
    const uint64_t bit = seed < 1024 ? seed : seeded_draw(seed, 0) % (8 * file.size());
    file[bit / 8] = static_cast<char>(file[bit / 8] ^ (1 << bit % 8));
    const auto trace = try_to_read(file);
    refused += trace ? 0 : 1;
    ASSERT_TRUE(!trace || first_gap(*trace) != nullptr || trace->operations == whole.operations)
        << "bit " << bit;
  }
  EXPECT_GT(refused, 1000);
}

// Checksums stop accidents, so only a message with a mended checksum reaches the decoder and what lies
// beyond.
TEST_F(Damage, AWrongMessageWithARightChecksumCrashesNothing) {
  write_trace(random_program(1), path);
  const std::string original = read_file(path);
  std::vector<Bytes> messages;
  scan_records(bytes_of(original), [&](const Record& record) { messages.push_back(record.payload); });
  int opened = 0;
  for (uint64_t seed = 0; seed < 4000; ++seed) {
    std::string file = original;
    const Bytes message = messages[seeded_draw(seed, 0) % messages.size()];
    const auto begin = static_cast<size_t>(message.data() - bytes_of(original).data());
    char& victim = file[begin + seeded_draw(seed, 1) % message.size()];
    victim = static_cast<char>(seed % 2 == 0 ? seeded_draw(seed, 2) : seeded_draw(seed, 2) % 16);
    const Hash checksum = hash_of(bytes_of(file).subspan(begin, message.size()));
    std::memcpy(&file[begin - sizeof checksum], &checksum, sizeof checksum);
    auto trace = try_to_read(file);
    if (!trace) continue;
    ++opened;
    ASSERT_NO_THROW({
      explain(*trace);
      schedule(Model(std::move(*trace)), {.order = Order::seeded, .seed = seed});
    }) << "seed "
       << seed;
  }
  EXPECT_GT(opened, 1000);
  EXPECT_LT(opened, 4000);
}

TEST_F(Damage, ANewerVersionAsksForAnUpgrade) {
  stored[offsetof(FileHeader, version)] = format_version + 1;
  write_file(path, stored);
  EXPECT_TRUE(has(rejection([&] { read_trace(path); }), "upgrade culprit"));
}

}  // namespace
}  // namespace culprit::testing
