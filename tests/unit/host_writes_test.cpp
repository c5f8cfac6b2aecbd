// What programs do with no CUDA call: write memory that kernels read directly, and free tensors.

#include <sys/mman.h>

#include "analysed_program.h"
#include "interpose/host/watcher.h"
#include "replay/analysis/freed_blocks.h"
#include "replay/model/schedule.h"
#include "tests/support/files.h"

namespace culprit::testing {
namespace {

constexpr uint64_t page = host_page_size;

class Windows : public ::testing::Test {
 protected:
  std::optional<HostWrite> look(const std::vector<Address>& pointers) {
    std::optional<HostWrite> seen;
    windows.look(pointers, {}, appender, [&](HostWrite write) { seen = std::move(write); });
    return seen;
  }
  HostWrite seen_at(const std::vector<Address>& pointers) { return look(pointers).value_or(HostWrite{}); }
  void watch(Range range, MemoryKind kind = MemoryKind::pinned) { windows.add({kind, range}, ContextId{1}); }

  static constexpr uint64_t size = 16 << 20;
  ScratchFolder folder;
  TraceWriter writer = new_writer(folder / "app.culprit");
  TraceWriter::Appender appender{writer};
  HostWatcher windows;
  Mapping memory = map_memory(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
  Address base{reinterpret_cast<uintptr_t>(memory.get())};
};

TEST_F(Windows, OnlyNewOrChangedPagesAreSaved) {
  watch({base, 3 * page});
  EXPECT_EQ(seen_at({base, base + page}).changed.size(), 3U);
  EXPECT_TRUE(seen_at({base}) == (HostWrite{{{base, 3 * page}}, {}}));
  memory.get()[page + 5] = std::byte{1};
  const SavedPiece piece{base + page, hash_of(Bytes(memory.get() + page, page))};
  EXPECT_TRUE(seen_at({base}).changed == std::vector{piece});
}

TEST_F(Windows, NothingOutsideAnAllocationIsRead) {
  watch({base + 100, 50}, MemoryKind::registered);
  watch({base + 200, 50});
  EXPECT_FALSE(look({base + 99, base + 150}).has_value());
  const HostWrite write = seen_at({base + 210, base + 120});
  EXPECT_TRUE(write.scanned == (std::vector<Range>{{base + 100, 50}, {base + 200, 50}}));
  EXPECT_EQ(write.changed.size(), 2U);
  windows.remove({base + 100, 50});
  EXPECT_FALSE(look({base + 120}).has_value());
  windows.remove_all(ContextId{1});
  EXPECT_TRUE(windows.empty());
}

TEST_F(Windows, APoolIsNotSavedWhole) {
  watch({base, size});
  EXPECT_TRUE(seen_at({base + page}).scanned == (std::vector<Range>{{base + page, 256 << 10}}));
}

TEST_F(Windows, RegisteredMemoryThatCannotBeReadIsNotClaimed) {
  watch({base, page}, MemoryKind::registered);
  ASSERT_EQ(mprotect(memory.get(), page, PROT_NONE), 0);
  EXPECT_TRUE(seen_at({base}) == HostWrite{});
}

class DirectWrites : public AnalysedProgram {
 protected:
  // With no text, the memory is as at the last look.
  OpId look(std::string_view text = {}) {
    HostWrite write{{shared.extent()}};
    if (!text.empty()) write.changed.push_back({shared.address, blob(bytes_of(text))});
    return call("", write);
  }
  OpId use(StreamId in) { return kernel(in, "use", {}, {shared.address}); }
  std::string patched(OpId write, std::string memory) {
    for (const HostPatch& patch : model().host_writes().patches(write)) {
      apply(patch, model().trace().blobs, reinterpret_cast<std::byte*>(memory.data()));
    }
    return memory;
  }
  std::vector<OpId> waits(OpId write) {
    const auto found = model().reuse_waits(write);
    return {found.begin(), found.end()};
  }

  Region shared = alloc(MemoryKind::managed, 4);
};

TEST_F(DirectWrites, AResetAfterAFinishedKernelIsPutBack) {
  const OpId first = look("0000");
  use(one);
  sync(one);
  const OpId reset = look();
  use(one);
  EXPECT_EQ(patched(first, "????"), "0000");
  EXPECT_EQ(patched(reset, "gpu!"), "0000");
  EXPECT_TRUE(waits(reset).empty());
}

TEST_F(DirectWrites, BesideUnfinishedWorkOnlyChangedBytesAreWrittenAndAfterIt) {
  look("0000");
  const OpId running = use(one);
  const OpId change = look("00h0");
  use(other);
  const OpId same = look();
  use(other);
  EXPECT_EQ(patched(change, "g000"), "g0h0");
  EXPECT_EQ(waits(change), std::vector{running});
  EXPECT_EQ(patched(same, "gpu!"), "gpu!");
  EXPECT_TRUE(waits(same).empty());
}

TEST_F(DirectWrites, AWriteDoesNotWaitForWorkThatAHostFunctionStillHolds) {
  look("0000");
  const OpId running = use(one);
  const OpId function = host_function(one);
  look();
  use(one);
  const OpId change = look("00h0");
  use(other);
  start(function);
  end(function);
  const std::vector<OpId> awaited = waits(change);
  ASSERT_EQ(awaited.size(), 1U);
  EXPECT_TRUE(model().precedence().ordered(running, awaited.front()));
  EXPECT_TRUE(schedule(model(), {}).has_value());
}

TEST_F(DirectWrites, APieceBeyondItsAllocationStopsTheReplay) {
  const OpId write = look("too long");
  use(one);
  EXPECT_EQ(model().cut().value_or(Cut{}).operation, write);
}

class Tensors : public AnalysedProgram {
 protected:
  OpId make(const Region& region) { return make_block(region, Pool::pytorch_rounded); }
  OpId drop(const Region& region) { return free_block(region, Pool::pytorch_rounded); }
  OpId node(const std::string& name, std::vector<Access> accesses) {
    const OpId id = kernel(one, name, std::move(accesses));
    (*this)[id].in_graph = launched;
    return id;
  }

  Region segment = zeroed(4096);
  Region input = part(segment, 512, 512);
  OpId made = make(input);
  OpId launched = launch(one, "stands_for_the_launch");
};

TEST_F(Tensors, ANodeThatReadsAFreedTensorIsASuspect) {
  node("in_time", {reading(input)});
  const OpId freed = drop(input);
  const Suspect suspect = expect_only(FindingKind::use_after_free, node("late", {reading(segment)}), freed);
  EXPECT_EQ(suspect.allocation, made);
  EXPECT_EQ(suspect.size(), input.bytes());
  EXPECT_FALSE(suspect.seen);
}

// torch.compile does this with the inputs that it keeps in the graph's private pool.
TEST_F(Tensors, AnInputLetGoBeforeTheFirstLaunchIsFine) {
  drop(input);
  node("consume", {reading(input)});
  expect_none();
}

TEST_F(Tensors, AGraphsOwnTemporaryIsFine) {
  node("in_time", {reading(input)});
  drop(input);
  node("produce", {writing(input)});
  node("consume", {reading(input)});
  expect_none();
}

TEST_F(Tensors, ANewTensorInThePlaceOfAFreedOneMayBeRead) {
  node("in_time", {reading(input)});
  drop(input);
  make(input);
  node("consume", {reading(input)});
  expect_none();
}

TEST_F(Tensors, ReuseIsNamedOnlyWhenTheOwnerChangedBetweenTheTwo) {
  const OpId first = launch(one);
  const OpId same_owner = launch(one);
  const OpId freed = drop(input);
  const OpId no_owner = launch(one);
  const OpId reused = make(part(segment, 0, 2048));
  const OpId second = launch(other);
  const auto race = [&](Address address, OpId earlier, OpId later) {
    return with_owners(model().memory(), {.operation = later, .other = earlier, .bytes = {{{address, 1}}}});
  };
  const Suspect reuse = race(input.address, first, second);
  EXPECT_EQ(std::tuple(reuse.allocation, reuse.release, reuse.neighbour), std::tuple(made, freed, reused));
  EXPECT_FALSE(race(input.address, first, same_owner).release);
  EXPECT_FALSE(race(input.address, first, no_owner).release);
  EXPECT_FALSE(race(input.address, no_owner, second).release);
  EXPECT_FALSE(race(segment.address, first, second).release);
}

}  // namespace
}  // namespace culprit::testing
