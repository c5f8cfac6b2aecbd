// The limits on input, and what the fuzzers found.

#include <sys/resource.h>

#include "checks.h"
#include "faults/rule.h"
#include "replay/model/plan.h"
#include "tests/support/files.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

std::string repeated(std::string_view text, int times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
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
    const rlimit cap{256 << 20, 256 << 20};
    setrlimit(RLIMIT_DATA, &cap);
    std::fputs(rejection([&] { read_trace(path); }).c_str(), stderr);
    _exit(0);
  };
  EXPECT_EXIT(read_under_cap(), ::testing::ExitedWithCode(0), "needs more memory than this process may have");
}

}  // namespace
}  // namespace culprit::testing
