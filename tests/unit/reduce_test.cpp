// From a finding to the few operations and bytes that it needs, and on to a program.

#include <fcntl.h>

#include <numeric>
#include <ranges>

#include "analysed_program.h"
#include "base/search.h"
#include "diagnose/names.h"
#include "replay/reduce/excerpt.h"
#include "replay/reduce/export_program.h"
#include "tests/support/files.h"

namespace culprit::testing {
namespace {

TEST(DeltaDebugging, LeavesJustWhatIsNeeded) {
  std::vector<int> items(1000);
  std::iota(items.begin(), items.end(), 0);
  const std::vector needed{3, 500, 501, 999};
  int tries = 0;
  const auto holds = [&](const std::vector<int>& kept) {
    ++tries;
    return std::ranges::includes(kept, needed);
  };
  EXPECT_EQ(reduced(items, holds), needed);
  EXPECT_LT(tries, 100);
}

// `produce` and `consume` race, with work before and between them that matters or does not.
class Reduction : public AnalysedProgram {
 protected:
  Reduction() {
    const Region table = zeroed();
    kernel(one, "early", {writing(input)});
    sync_context();
    produce = kernel(one, "produce", {writing(values)}, {values.address});
    kernel(one, "bystander", {reading(table), writing(table)});
    feeder = kernel(other, "feeder", {writing(fed)});
    consume =
        kernel(other, "consume\"\\\n",
               {reading(part(input, 64, 64), even_bytes), reading(values), reading(fed), writing(result)});
    kernel(other, "late", {reading(result), writing(table)});
    trace().code[CodeId{1}] = {CodeId{1}, blob(bytes_of("a cubin"))};
    for (auto& [id, defined] : trace().kernels) defined.code = CodeId{1};
  }

  Finding race() const {
    return {.kind = FindingKind::race, .operations = {{Role::first, produce}, {Role::second, consume}}};
  }

  // Memory holds 'x' everywhere.
  Excerpt excerpt() {
    const Slice slice = slice_for(model(), footprints(), race(), {});
    const Inputs inputs = inputs_of(model(), footprints(), slice.start, slice.needed);
    return {model(), footprints(), slice, slice.needed, inputs, std::string(1024, 'x')};
  }

  Trace written(const Excerpt& excerpt) {
    const auto path = folder / std::format("{}.culprit", ++files);
    excerpt.write(Descriptor(open(path.c_str(), O_RDWR | O_CREAT, 0600)), TraceId{7},
                  [](StackId id) { return Stack{id}; });
    return read_trace(path);
  }

  static std::string uploaded(const Trace& trace) {
    std::string all;
    for (const Operation& operation : trace.operations) {
      for (const Transfer& transfer :
           operation.is<Copy>() ? operation.as<Copy>()->transfers : Copy{}.transfers) {
        const Bytes bytes = transfer.source ? trace.blobs.get(*transfer.source) : Bytes{};
        all.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
      }
    }
    return all;
  }

  static std::vector<OpId> launches(const Trace& trace) {
    std::vector<OpId> ids;
    for (const Operation& operation : trace.operations) {
      if (operation.is<Launch>()) ids.push_back(operation.id);
    }
    return ids;
  }

  Region input = zeroed();
  Region values = alloc();
  Region fed = alloc();
  Region result = alloc();
  OpId produce, feeder, consume;
  ScratchFolder folder;
  int files = 0;
};

TEST_F(Reduction, TheSliceHasOnlyWorkThatFlowsIntoTheFinding) {
  const Slice slice = slice_for(model(), footprints(), race(), {});
  EXPECT_EQ(slice.start, produce);
  EXPECT_EQ(slice.needed, (std::vector{produce, consume}));
  EXPECT_EQ(slice.optional, std::vector{feeder});
}

TEST_F(Reduction, AnExcerptKeepsTheRaceAndOnlyTheBytesThatAreRead) {
  const Model small(written(excerpt()));
  const std::vector<OpId> kept = launches(small.trace());
  ASSERT_EQ(kept.size(), 2);
  EXPECT_FALSE(small.precedence().ordered(kept[0], kept[1]));
  EXPECT_EQ(small.trace().kernels.size(), 2);
  EXPECT_EQ(small.allocations().size(), 4);
  EXPECT_EQ(std::ranges::count(uploaded(small.trace()), 'x'), 32);
  EXPECT_EQ(small.readbacks().size(), 2);
}

TEST_F(Reduction, DroppedDataBecomesZeros) {
  Excerpt small = excerpt();
  ASSERT_EQ(small.pieces_of_data().size(), 1);
  small.keep_data({});
  EXPECT_EQ(uploaded(written(small)).find('x'), std::string::npos);
}

TEST_F(Reduction, AnOrderThatOnlyDroppedCallsGaveIsKept) {
  join(one, other);
  const OpId follower = kernel(one, "follower", {reading(result)});
  trace().kernels.at((*this)[follower].as<Launch>()->kernel).code = CodeId{1};
  produce = consume;
  consume = follower;
  const Model small(written(excerpt()));
  const std::vector<OpId> kept = launches(small.trace());
  EXPECT_TRUE(small.precedence().ordered(kept.at(0), kept.at(1)));
}

TEST_F(Reduction, WhatTheHostWroteBetweenThePairIsKept) {
  const Region count = alloc(MemoryKind::pinned, 4);
  produce = consume;
  const OpId write = call("", HostWrite{{count.extent()}, {{count.address, blob(bytes_of("four"))}}});
  consume = kernel(one, "produce", {reading(count), reading(result)});
  const Slice slice = slice_for(model(), footprints(), race(), {});
  ASSERT_EQ(slice.optional, std::vector{write});
  const Trace small = written({model(), footprints(), slice, std::vector{produce, write, consume}, {}, ""});
  const auto kept = std::ranges::find_if(small.operations, &Operation::is<HostWrite>);
  ASSERT_NE(kept, small.operations.end());
  EXPECT_EQ(kept->as<HostWrite>()->changed.at(0).contents, hash_of_text("four"));
}

TEST_F(Reduction, TheFreeOfAPendingSourceIsKept) {
  const OpId upload =
      call("cuMemcpyBatchAsync",
           Copy{{{pageable(8), part(input, 0, 8), blob(bytes_of("original"))}}, CallMode::async, true}, one);
  const OpId free = saw(call("free", BareCall{}), upload, Sighting::freed_source, "");
  const Finding finding{.kind = FindingKind::host_buffer_race,
                        .operations = {{Role::copy, upload}, {Role::free, free}}};
  const Slice slice = slice_for(model(), footprints(), finding, {});
  const Model small(written({model(), footprints(), slice, slice.needed, {}, ""}));
  ASSERT_EQ(small.host_sources().changes().size(), 1U);
  const HostSources::Change& change = small.host_sources().changes().begin()->second;
  EXPECT_EQ(change.seen, Sighting::freed_source);
  EXPECT_EQ(small.trace().api_name(small.trace()[change.witness]), "free");
}

TEST_F(Reduction, ACollectiveIsKeptWithItsBytesAndExportedAsCopies) {
  consume = collective(other, values);
  const Model small(written(excerpt()));
  const Operation* kept = first_where(small.operations(), is_opaque);
  ASSERT_NE(kept, nullptr);
  EXPECT_EQ(small.trace().api_name(*kept), "ncclAllReduce");
  EXPECT_FALSE(small.precedence().ordered(launches(small.trace()).at(0), kept->id));
  EXPECT_EQ(small.readbacks().at(0).copy, kept->id);
  EXPECT_TRUE(uploaded(small.trace()).ends_with(std::string(values.bytes(), '\7')));

  const std::string source =
      export_program(small, {}, race(), {}, "", [](const Operation&) { return ""; }).at("repro.cu");
  const size_t sent = source.find("read_back(");
  EXPECT_TRUE(has(source.substr(sent, source.find("read_back(", sent + 1) - sent), "staged("));
}

TEST_F(Reduction, AnExportDoesNotCompareWhatMayVary) {
  const Model small(written(excerpt()));
  const auto readbacks = [&](const std::vector<Taint>& taints) {
    const std::string source =
        export_program(small, taints, race(), {}, "", [](const Operation&) { return ""; }).at("repro.cu");
    return std::ranges::distance(std::views::split(source, std::string_view("read_back("))) - 1;
  };
  EXPECT_EQ(readbacks({{}, {}}), 2);
  EXPECT_EQ(readbacks({{.may_vary = true}, {}}), 1);
}

TEST_F(Reduction, TheExportDelaysOneStreamAndKeepsNamesAsText) {
  const Model small(written(excerpt()));
  const std::vector<OpId> kept = launches(small.trace());
  const auto program =
      export_program(small, {}, race(), {.order = Order::sync, .waits = {{kept[0], kept[1]}}},
                     "race \\\n#error", [](const Operation&) { return "app.cu:1\n#error"; });
  const std::string& source = program.at("repro.cu");
  EXPECT_TRUE(has(source, std::format("hold(stream({}));", one)));
  EXPECT_TRUE(has(source, std::format("if (fixed) wait_for(stream({}), stream({}));", one, other)));
  EXPECT_TRUE(has(source, R"("consume\042\134\012")"));
  EXPECT_FALSE(has(source, "\n#error"));
  EXPECT_FALSE(has(source, "\\\n"));
  EXPECT_EQ(program.at("code-1.cubin"), "a cubin");
}

TEST_F(Reduction, WhatOnlyTheProbeShowsIsNotExported) {
  const Model small(written(excerpt()));
  EXPECT_THROW(
      export_program(small, {}, race(), {.task = task::Measure{}}, "", [](const Operation&) { return ""; }),
      CannotTell);
}

}  // namespace
}  // namespace culprit::testing
