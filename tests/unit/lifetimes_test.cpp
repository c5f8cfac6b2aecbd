// Accesses outside an allocation's bounds or lifetime, and outside all recorded memory.

#include "analysed_program.h"

namespace culprit::testing {
namespace {

using enum FindingKind;
using Lifetimes = AnalysedProgram;

TEST_F(Lifetimes, AnAccessIssuedAfterTheFreeIsSeen) {
  const Region data = alloc();
  const OpId made = last();
  const OpId freed = free(data);
  const Suspect suspect = expect_only(use_after_free, kernel(one, "late", {reading(data)}), freed);
  EXPECT_TRUE(suspect.seen);
  EXPECT_EQ(suspect.allocation, made);
  EXPECT_EQ(suspect.size(), data.bytes());
}

TEST_F(Lifetimes, AFreeOnAnotherStreamNeedsAProof) {
  const Region data = alloc(MemoryKind::pool, 256, one);
  const OpId use = kernel(one, "use", {writing(data)});
  EXPECT_FALSE(expect_only(use_after_free, use, free(data, other)).seen);
}

TEST_F(Lifetimes, AFreeThatFollowsEveryUseIsFine) {
  const Region joined = alloc(MemoryKind::pool, 256, one);
  const Region plain = alloc();
  kernel(one, "use", {writing(joined), writing(plain)});
  join(other, one);
  free(joined, other);
  free(plain);
  expect_none();
}

TEST_F(Lifetimes, AUseMustFollowAStreamOrderedAllocation) {
  const Region data = alloc(MemoryKind::pool, 256, one);
  const OpId made = last();
  const OpId early = kernel(other, "early", {writing(data)});
  join(other, one);
  kernel(other, "in_time", {writing(data)});
  expect_only(race, early, made);
}

TEST_F(Lifetimes, ANewAllocationAtTheSameAddressOwesNothingToTheOld) {
  const Region data = alloc(MemoryKind::pool, 256, one);
  kernel(one, "old_owner", {writing(data)});
  free(data, one);
  reuse(data, MemoryKind::pool, other);
  kernel(other, "new_owner", {writing(data)});
  free(data, other);
  expect_none();
}

TEST_F(Lifetimes, AReusedAddressIsBlamedOnItsLatestAllocation) {
  const Region data = alloc();
  free(data);
  const OpId made = reuse(data, MemoryKind::device);
  const OpId freed = free(data);
  EXPECT_EQ(expect_only(use_after_free, kernel(one, "late", {writing(data)}), freed).allocation, made);
}

TEST_F(Lifetimes, AnOverrunNamesOnlyTheBytesOutsideAndPrefersTheWrite) {
  zeroed();
  const Region data = alloc(MemoryKind::device, 100);
  const OpId made = last();
  zeroed();
  const OpId overrun = kernel(one, "overrun", {reading(part(data, 100, 8)), writing(part(data, 0, 103))});
  const Suspect suspect = expect_only(out_of_bounds, overrun);
  EXPECT_TRUE(suspect.seen);
  EXPECT_EQ(suspect.access, AccessKind::write);
  EXPECT_EQ(suspect.allocation, made);
  EXPECT_EQ(suspect.first_byte(), data.address + 100);
  EXPECT_EQ(suspect.size(), 3U);
}

TEST_F(Lifetimes, VariablesDriverMemoryAndGuessesAreNotStray) {
  const Region data = zeroed();
  const Region variable = part(data, 1024, 8);
  kernel(one, "use",
         {writing(variable),
          writing(part(data, 4 * gpu_page_size, 8)),
          {{part(data, 256, 8).extent()}, AccessKind::assumed_write}});
  call("cuModuleGetGlobal", Global{CodeId{1}, "counter", variable.extent()});
  expect_none();
}

// A live allocation, and a freed one that began where it ends.
class FreedNeighbour : public AnalysedProgram {
 protected:
  FreedNeighbour() {
    reuse(neighbour, MemoryKind::device);
    freed = call("cuMemFree", Free{MemoryKind::device, neighbour.address});
  }

  Region live = zeroed();
  Region neighbour = part(live, 256, 256);
  OpId freed;
};

TEST_F(FreedNeighbour, RunningOnIntoItIsAnOverrun) {
  expect_only(out_of_bounds, kernel(one, "overrun", {writing(part(live, 0, 260))}, {live.address}));
}

TEST_F(FreedNeighbour, BeingGivenItsPointerIsAUseAfterFree) {
  const OpId both = kernel(one, "both", {writing(part(live, 0, 512))}, {live.address, neighbour.address});
  expect_only(use_after_free, both, freed);
}

TEST_F(FreedNeighbour, TouchingItAloneIsAUseAfterFree) {
  expect_only(use_after_free, kernel(one, "through_a_table", {writing(neighbour)}), freed);
}

class WildPointers : public AnalysedProgram {
 protected:
  WildPointers() { trace().host_memory.ranges = {{heap.extent(), HostRange::Use::heap}}; }

  OpId send(Address pointer) {
    const OpId upload = copy(one, pageable(16), part(table, 0, 16));
    const std::array words{Address{7}, pointer};
    std::get<Copy>((*this)[upload].body).transfers[0].source = blob(std::as_bytes(std::span(words)));
    return upload;
  }

  OpId fault(std::vector<Access> foreign, const std::vector<Address>& arguments = {}) {
    const OpId guilty = launch(one, "guilty", arguments);
    faults_at(guilty, std::move(foreign));
    fail(sync(one));
    return guilty;
  }

  Region heap = pageable(1 << 20);
  Region table = zeroed(gpu_page_size);
};

TEST_F(WildPointers, AHostAddressIsTracedToTheCopyWithTheClosestPointerBelowIt) {
  send(heap.address);
  const OpId carrier = send(heap.address + 4096);
  send(heap.address + 64);
  send(heap.address + 8192);
  const Access of_the_driver = writing({Address{0x2000000}, Space::device, 4});
  const Suspect suspect =
      expect_only(invalid_pointer, fault({of_the_driver, reading(part(heap, 4100, 4))}), carrier);
  EXPECT_TRUE(suspect.seen);
  EXPECT_EQ(suspect.first_byte(), heap.address + 4100);
}

TEST_F(WildPointers, AHostAddressInTheArgumentsHasNoCarrier) {
  send(heap.address);
  expect_only(invalid_pointer, fault({reading(part(heap, 16, 4))}, {heap.address}));
}

TEST_F(WildPointers, AFaultBesideAnAllocationIsOutOfBounds) {
  const Suspect suspect = expect_only(out_of_bounds, fault({writing(part(table, gpu_page_size + 8, 4))}));
  EXPECT_EQ(suspect.allocation, model().allocations().front().made_by);
}

TEST_F(WildPointers, AFaultFarFromAnyIsAnInvalidPointer) {
  expect_only(invalid_pointer, fault({writing(part(table, uint64_t{1} << 32, 4))}));
}

TEST_F(WildPointers, AFaultInFreedMemoryIsAUseAfterFree) {
  const OpId freed = free(table);
  expect_only(use_after_free, fault({reading(part(table, 8, 4))}), freed);
}

}  // namespace
}  // namespace culprit::testing
