// One process with work on two GPUs, each of which is checked alone.

#include "checks.h"
#include "replay/model/validate.h"
#include "replay/prove/control.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

class TwoGpus : public ::testing::Test, protected TraceBuilder {
 protected:
  const Model& part(uint32_t gpu) { return model.emplace(build(), GpuId{gpu}); }

  OpId copy_across(CallMode mode = CallMode::async) {
    const OpId id = copy(first, on_first, on_second, mode);
    saw(sync(first), id, Sighting::received, std::string(on_second.bytes(), 'x'));
    return id;
  }

  void expect_cut(uint32_t gpu, OpId at, std::string_view reason) {
    const Cut cut = part(gpu).cut().value_or(Cut{});
    EXPECT_EQ(cut.operation, at);
    EXPECT_TRUE(has(cut.reason, reason));
  }

  StreamId first = stream();
  Region on_first = alloc();
  Region pinned = alloc(MemoryKind::pinned);
  OpId first_work = launch(first, "one", {on_first.address});
  StreamId second = in_context(2, 1).stream();
  Region on_second = alloc();
  OpId second_work = launch(second, "two", {on_second.address});
  std::optional<Model> model;
};

TEST_F(TwoGpus, APartHasItsOwnWorkAndMemoryAndTheHosts) {
  const Model& own = part(2);
  EXPECT_FALSE(own.cut());
  EXPECT_FALSE(is_work(own.trace()[first_work]));
  EXPECT_TRUE(own.trace()[second_work].is<Launch>());
  ASSERT_EQ(own.allocations().size(), 2U);
  EXPECT_EQ(own.allocations()[0].range, pinned.extent());
  EXPECT_EQ(own.allocations()[1].range, on_second.extent());
  EXPECT_EQ(own.gpu()->uuid[0], 1);
}

TEST_F(TwoGpus, AnOrderThatPassesThroughTheOtherGpuHolds) {
  const StreamId third = in_context(1).stream();
  const StreamId fourth = stream();
  join(second, first);
  join(third, second);
  const OpId by_events = launch(third);
  const OpId unordered = launch(fourth);
  copy(second, on_second, pageable());
  const OpId by_the_host = launch(fourth);
  const Precedence& order = part(1).precedence();
  EXPECT_TRUE(order.ordered(first_work, by_events));
  EXPECT_FALSE(order.ordered(first_work, unordered));
  EXPECT_TRUE(order.ordered(first_work, by_the_host));
}

TEST_F(TwoGpus, ACopyAcrossIsAReadbackOfTheOne) {
  const OpId across = copy_across();
  const Model& own = part(1);
  ASSERT_EQ(own.readbacks().size(), 1U);
  EXPECT_EQ(own.readbacks()[0].copy, across);
  EXPECT_EQ(own.readbacks()[0].recorded, hash_of_text(std::string(on_second.bytes(), 'x')));
}

TEST_F(TwoGpus, ACopyAcrossIsAnUploadToTheOtherInTheStreamThatItHad) {
  const OpId across = copy_across();
  const Model& own = part(2);
  EXPECT_EQ(own.host_sources().bytes_for(own.trace()[across], 0),
            hash_of_text(std::string(on_second.bytes(), 'x')));
  EXPECT_FALSE(own.precedence().ordered(second_work, across));
  EXPECT_TRUE(own.readbacks().empty());
}

TEST_F(TwoGpus, APlainCopyAcrossEndsBoth) {
  expect_cut(2, copy_across(CallMode::plain), "streams of two GPUs");
}

TEST_F(TwoGpus, AKernelThatPointsAcrossEndsThePartOfTheMemoryToo) {
  expect_cut(2, launch(first, "reach", {on_second.address + 8}), "reach points into another GPU's memory");
}

TEST_F(TwoGpus, SoDoesATableOfSuchPointers) {
  const OpId upload = copy(first, pageable(8), {on_first.address, Space::device, 8});
  std::get<Copy>((*this)[upload].body).transfers[0].source =
      blob(std::as_bytes(std::span(&on_second.address, 1)));
  expect_cut(1, upload, "a pointer into another's memory");
}

TEST_F(TwoGpus, HostMemoryMayBeReadByBothOrHandedOverByTheHost) {
  copy(first, pinned, on_first);
  copy(second, pinned, on_second);
  sync(first);
  copy(second, on_second, pinned);
  sync(second);
  copy(first, pinned, on_first);
  EXPECT_FALSE(part(1).cut());
}

TEST_F(TwoGpus, HostMemoryThatTheOtherMayStillBeWritingEndsThePart) {
  copy(second, on_second, pinned);
  join(first, second);
  expect_cut(1, copy(first, pinned, on_first), "another GPU may still be using");
}

TEST_F(TwoGpus, AFaultIsItsOwnGpus) {
  fail(sync(second));
  EXPECT_EQ(part(2).recorded_fault(), illegal_address);
}

TEST_F(TwoGpus, AFaultEndsTheOthersPart) {
  expect_cut(1, fail(sync(second)), "another GPU met");
  EXPECT_FALSE(model && model->recorded_fault());
}

TEST_F(TwoGpus, OnePartThatWasNotChosenIsNeverClean) {
  EXPECT_EQ(begin_ledger(part(0), SearchKind::check).doubts.size(), 1U);
}

TEST_F(TwoGpus, APlanIsForOnePart) {
  const TraceId whole = trace().id;
  const Model& own = part(1);
  EXPECT_TRUE(begin_ledger(own, SearchKind::check).doubts.empty());
  validate(own, own.plain_plan());
  EXPECT_TRUE(has(rejection([&] { validate(own, {.trace = TraceId{whole.value + 2}}); }), "give --gpu 2"));
}

TEST(AnIdleGpu, MakesNoPart) {
  TraceBuilder b;
  b.alloc();
  const OpId work = b.launch(b.in_context(2, 1).stream());
  const Model model(b.build());
  EXPECT_FALSE(model.trace().part);
  EXPECT_TRUE(model.runs(work));
  EXPECT_TRUE(model.allocations().empty());
}

}  // namespace
}  // namespace culprit::testing
