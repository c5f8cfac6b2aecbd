// The limits on input, and what the fuzzers found.

#include <sys/resource.h>

#include "analysed_program.h"
#include "faults/rule.h"
#include "replay/model/plan.h"
#include "tests/support/files.h"

namespace culprit::testing {
namespace {

std::string repeated(std::string_view text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

// For the child of a death test.
void cap_memory() {
  const rlimit cap{256 << 20, 256 << 20};
  setrlimit(RLIMIT_DATA, &cap);
}

std::string plan_refusal(const std::string& json) {
  return rejection([&] { parse_plan(json); });
}

TEST(Limits, JsonThatIsTooDeepWideOrLongIsRefused) {
  EXPECT_TRUE(has(plan_refusal(repeated("[", 1'000'000)), "nested too deeply"));
  std::string wide = "{";
  for (int key = 0; key < 100'000; ++key) wide += std::format(R"("{}":0,)", key);
  EXPECT_TRUE(has(plan_refusal(wide), "over 4096 keys"));
  EXPECT_TRUE(has(plan_refusal(std::string((64 << 20) + 1, ' ')), "over 64 MiB"));
}

TEST(Limits, AVeryLongWrongNameIsRefused) {
  const std::string rule = "do=oom,on=cu" + std::string(16 << 20, 'x');
  EXPECT_TRUE(rejection([&] { parse_rule(rule); }).starts_with("in the rule"));
}

TEST(Limits, ALongListOfObjectsIsRead) {
  const std::string waits = repeated(R"({"operation":1,"after":2},)", 300'000);
  EXPECT_EQ(parse_plan(R"({"waits":[)" + waits + R"({"operation":1,"after":2}]})").waits.size(), 300'001);
}

TEST(Limits, APackedBlobCannotClaimMoreThanZstdCanHold) {
  const std::vector<std::byte> zeros(64 << 20);
  std::vector<std::byte> packed = pack_blob(hash_of(zeros), zeros);
  BlobStore store;
  EXPECT_EQ(store.size_of(store.add({.kind = RecordKind::packed_blob, .payload = packed})), zeros.size());
  packed.resize(sizeof(PackedBlobHeader) + 32);
  EXPECT_TRUE(
      has(rejection([&] { store.add({.kind = RecordKind::packed_blob, .payload = packed}); }), "wrong size"));
}

class Forged : public ::testing::Test, protected TraceBuilder {
 protected:
  Trace reread() {
    write_trace(trace(), path);
    return read_trace(path);
  }

  ScratchFolder folder;
  std::filesystem::path path = folder / "forged.culprit";
};

TEST_F(Forged, AnImpossibleSizeIsCorruptOnlyIfTheDriverTookIt) {
  const OpId negative = call("cuMemAlloc", Alloc{MemoryKind::device, {{}, UINT64_MAX - 3}});
  EXPECT_TRUE(has(rejection([&] { reread(); }), "outside the address space"));
  fail(negative, Result{2});
  std::filesystem::remove(path);
  EXPECT_EQ(reread()[negative].result, Result{2});
}

TEST_F(Forged, AHugeAttachmentIsRefused) {
  trace().attachments["findings"] = blob(std::vector<std::byte>((256 << 20) + 1));
  EXPECT_TRUE(has(rejection([&] { reread(); }), "'findings' is over 256 MiB"));
}

TEST_F(Forged, GraphsThatExpandPastAMemoryCapAreRefused) {
  const GraphNode node{.body = Memset{{Address{4096}, Space::device, 8}}};
  trace().graphs[GraphId{1}] = {GraphId{1}, std::vector(4000, node)};
  const StreamId lane = stream();
  for (int count = 0; count < 2000; ++count)
    call("cuGraphLaunch", GraphLaunch{GraphId{1}, GraphExecId{1}}, lane);
  write_trace(trace(), path);
  const auto read_under_cap = [&] {
    cap_memory();
    std::fputs(rejection([&] { read_trace(path); }).c_str(), stderr);
    _exit(0);
  };
  EXPECT_EXIT(read_under_cap(), ::testing::ExitedWithCode(0), "needs more memory than this process may have");
}

// A size costs a trace eight bytes, so neither memory nor time may grow with it.
class VastSizes : public AnalysedProgram {
 protected:
  void expect_analysis_under_cap(const std::string& outcome) {
    const auto analyse = [&] {
      cap_memory();
      try {
        std::fputs(std::format("{} suspects", suspects().size()).c_str(), stderr);
      } catch (const CannotTell& problem) {
        std::fputs(problem.what(), stderr);
      }
      _exit(0);
    };
    EXPECT_EXIT(analyse(), ::testing::ExitedWithCode(0), outcome);
  }

  static Region rows(Region region, uint64_t width, uint64_t pitch) {
    return {region.address, region.space, width, many, pitch};
  }

  static constexpr uint64_t many = uint64_t{1} << 42;
  Region source = zeroed(4 * many);
  Region target = alloc(MemoryKind::managed, 4 * many);
};

TEST_F(VastSizes, AHostWindowCostsOnlyItsSavedPages) {
  const SavedPiece piece{target.address + many, blob(bytes_of("host"))};
  call("", HostWrite{{target.extent()}, {piece}});
  kernel(one, "use", {}, {target.address});
  sync(one);
  const OpId reset = call("", HostWrite{{target.extent()}});
  kernel(one, "use", {}, {target.address});
  expect_analysis_under_cap("^0 suspects");
  // With no cap, a fault here would take the machine's memory.
  if (HasFailure()) return;
  ASSERT_EQ(model().host_writes().patches(reset).size(), 1U);
  EXPECT_EQ(model().host_writes().patches(reset).front().address, piece.address);
}

TEST_F(VastSizes, RowsWithNoPaddingAreOneRange) {
  const Region fresh = alloc(MemoryKind::device, 4 * many);
  copy(one, rows(source, 2, 2), rows(fresh, 2, 2));
  const OpId reader = kernel(one, "across_the_end", {reading(part(fresh, 2 * many - 8, 11))});
  EXPECT_EQ(expect_only(FindingKind::uninitialized_read, reader).size(), 3U);
}

TEST_F(VastSizes, EmptyRowsAreNoWork) {
  copy(one, rows(source, 0, 2), rows(target, 0, 2));
  expect_analysis_under_cap("^0 suspects");
}

TEST_F(VastSizes, TooManyPaddedRowsInAMemsetGetNoVerdict) {
  const OpId filled = memset(one, rows(target, 1, 2));
  expect_analysis_under_cap(std::format("#{} has over 8 million rows", filled));
}

TEST_F(VastSizes, TooManyPaddedRowsInPageableMemoryGetNoVerdict) {
  const OpId copied = copy(one, rows(source, 1, 1), rows(pageable(), 1, 2));
  expect_analysis_under_cap(std::format("#{} has over 8 million rows", copied));
}

}  // namespace
}  // namespace culprit::testing
