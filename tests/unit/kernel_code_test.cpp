// What the replayer reads from a kernel's machine code, on cubins that the build makes of kernel_code.cu.

#include "replay/model/kernel_code.h"

#include <array>

#include "base/search.h"
#include "capture_format/machine_instruction.h"
#include "checks.h"
#include "replay/model/kernel_manners.h"
#include "replay/probe/async_copy.h"
#include "replay/probe/strong_accesses.h"
#include "replay/probe/zero_fill.h"
#include "replay/prove/signals.h"
#include "tests/support/files.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

class KernelCode : public ::testing::TestWithParam<const char*> {
 protected:
  // Every kernel of the program is in the one cubin.
  static Model model_of(TraceBuilder& program) {
    const std::string cubin = read_file(std::format(CULPRIT_CUBINS "/{}.cubin", GetParam()));
    for (auto& [id, code] : program.trace().code) code.cubin = program.blob(bytes_of(cubin));
    return Model(program.build());
  }
  static Model launching(const std::string& kernel) {
    TraceBuilder program;
    program.launch(program.stream(), kernel);
    return model_of(program);
  }
};

INSTANTIATE_TEST_SUITE_P(Cubins, KernelCode, ::testing::Values("sm_80", "sm_90", "sm_120", "linked"),
                         [](const auto& cubin) { return cubin.param; });

TEST_P(KernelCode, TheHeapIsInUseHoweverALaunchedKernelComesToAllocate) {
  for (const char* kernel :
       {"allocates", "allocates_aligned", "allocates_in_callee", "allocates_through_pointer"})
    EXPECT_TRUE(uses_device_heap(launching(kernel))) << kernel;
}

TEST_P(KernelCode, AKernelThatIsOnlyInTheSameModuleDoesNotCount) {
  EXPECT_FALSE(uses_device_heap(launching("copies_whole")));
}

TEST_P(KernelCode, AnAtomicsScopeAndOperationDecideWhatAConflictWithItIs) {
  // Of another block's access against the kernel's one atomic.
  const auto severity = [](const std::string& kernel, AccessKind other) {
    const Model model = launching(kernel);
    const std::vector<CubinFunction> functions = code_of_launched_kernels(model).at(KernelId{1});
    Party atomic{.kind = static_cast<uint32_t>(AccessKind::atomic)};
    for_each_instruction(functions.front().code, [&](uint64_t offset, MachineInstruction instruction) {
      if (contains(std::array{0x18eU, 0x1a8U, 0x1a9U}, instruction.opcode()))
        atomic.offset = static_cast<uint32_t>(offset);
    });
    const Party rival{other == AccessKind::atomic ? atomic.offset : 0, static_cast<uint32_t>(other), 1};
    return KernelManners(functions, 90).severity_of({atomic, rival});
  };
  EXPECT_EQ(severity("atomic_sum", AccessKind::atomic), Severity::on_purpose);
  EXPECT_EQ(severity("atomic_sum_in_block", AccessKind::atomic), Severity::narrow_scope);
  EXPECT_EQ(severity("atomic_sum", AccessKind::read), Severity::race);
  for (const char* kernel : {"atomic_least", "atomic_bits", "atomic_swap_if"}) {
    EXPECT_EQ(severity(kernel, AccessKind::read), Severity::benign) << kernel;
    EXPECT_EQ(severity(kernel, AccessKind::write), Severity::race) << kernel;
  }
}

TEST_P(KernelCode, OnlySomeAtomicsLetTheirOrderShow) {
  const auto shows = [](const std::string& kernel) {
    const Model model = launching(kernel);
    return KernelManners(code_of_launched_kernels(model).at(KernelId{1}), 90).shows_order_of_atomics();
  };
  for (const char* kernel : {"atomic_ticket", "atomic_float_sum", "atomic_swap_if"})
    EXPECT_TRUE(shows(kernel)) << kernel;
  for (const char* kernel : {"atomic_sum", "atomic_least", "touches_plainly"})
    EXPECT_FALSE(shows(kernel)) << kernel;
}

TEST_P(KernelCode, CopiesWithZeroFillAreToldFromWholeOnes) {
  const KernelId only{1};
  EXPECT_EQ(ZeroFills(launching("copies_whole")).whole_copies_of(only), nullptr);
  const ZeroFills both(launching("copies_both_ways"));
  ASSERT_NE(both.whole_copies_of(only), nullptr);
  EXPECT_EQ(both.whole_copies_of(only)->size(), 1U);
}

TEST_P(KernelCode, VolatileAccessesAreToldFromPlainOnesAndFromThoseThatMayBe) {
  const auto lowest_bits = [](const std::string& kernel) {
    std::vector<uint64_t> table = StrongInstructions(launching(kernel)).table_of(KernelId{1}, 0);
    for (uint64_t& entry : table) entry %= 2;
    return table;
  };
  EXPECT_EQ(lowest_bits("touches_plainly"), std::vector<uint64_t>{});
  EXPECT_EQ(lowest_bits("touches_volatile"), (std::vector<uint64_t>{0, 0}));
  EXPECT_EQ(lowest_bits("loads_past_the_cache"), std::vector<uint64_t>{1});
}

TEST_P(KernelCode, OnlyAtomicsWhoseValueIsUsedCanOrderAResult) {
  for (const auto& [kernel, orders] :
       {std::pair("sums_atomically", false), {"appends", true}, {"inserts", true}}) {
    const Model model = launching(kernel);
    EXPECT_EQ(has_ordering_atomics(code_of_launched_kernels(model).at(KernelId{1}).front().code), orders)
        << kernel;
  }
}

TEST_P(KernelCode, OnlyAFenceForTheHostMakesAKernelsWriteToPinnedMemoryAFlag) {
  for (const auto& [kernel, is_flag] :
       {std::pair("fences_for_the_host", true), {"fences_for_the_gpu", false}}) {
    TraceBuilder program;
    const OpId launch =
        program.launch(program.stream(), kernel, {program.alloc(MemoryKind::pinned, 4).address});
    const OpId next = program.launch(program.stream(), "copies_whole");
    const Model model = model_of(program);
    const Signal signal = Signals(model, nullptr).between(launch, next);
    EXPECT_EQ(signal.operation, launch);
    EXPECT_EQ(signal.is_flag, is_flag) << kernel;
  }
}

TEST_P(KernelCode, ZeroFillStopsOnlyAtLiveAllocationsThatEndInsideACopy) {
  TraceBuilder program;
  program.alloc(MemoryKind::device, 4096);
  program.free(program.alloc(MemoryKind::device, 100));
  const Region live = program.alloc(MemoryKind::device, 4004);
  const OpId launch = program.launch(program.stream(), "copies_both_ways");
  program.free(live);
  program.alloc(MemoryKind::device, 100);
  const Model model = model_of(program);
  EXPECT_EQ(ZeroFills(model).ends_at(model.trace()[launch]), std::vector{live.extent().end().value});
}

class AsyncCopy : public ::testing::Test {
 protected:
  using Read = std::pair<uint64_t, uint32_t>;
  static constexpr uint64_t whole = 0x70;
  static constexpr uint64_t filling = 0x80;

  static Read read(uint64_t pc, uint64_t source, uint32_t size) {
    constexpr std::array<uint64_t, 3> ends{0x1004, 0x2006, 0x3008};
    const auto [address, bytes] = probe::bytes_read({ends.data(), &whole, ends.size(), 1}, pc, source, size);
    return {address, bytes};
  }
};

TEST_F(AsyncCopy, OneThatMayFillStopsAtTheEndOfItsAllocation) {
  EXPECT_EQ(read(filling, 0x1000, 16), Read(0x1000, 4));
  EXPECT_EQ(read(filling, 0x2004, 4), Read(0x2004, 2));
  EXPECT_EQ(read(filling, 0x1ff0, 16), Read(0x1ff0, 16));
}

TEST(StrongAccesses, AScopedLoadIsPlainUnlessItsThreadRepeatsIt) {
  const auto at = [](uint64_t address, uint64_t size, AccessKind kind) {
    return Access{{{Address{address}, size}}, kind};
  };
  const std::vector marked{at(0x1000, 8, AccessKind::read), at(0x2000, 4, AccessKind::write),
                           at(0x1000, 4, AccessKind::atomic)};
  EXPECT_EQ(without_polling(marked),
            (std::vector{at(0x2000, 4, AccessKind::write), at(0x1004, 4, AccessKind::read)}));
}

TEST_F(AsyncCopy, AWholeOneReadsPastIt) { EXPECT_EQ(read(whole, 0x1000, 16), Read(0x1000, 16)); }

TEST_F(AsyncCopy, OneThatBeginsPastTheEndIsStillAnOverRead) {
  EXPECT_EQ(read(filling, 0x1010, 16), Read(0x1010, 16));
  EXPECT_EQ(read(filling, 0x3008, 8), Read(0x3008, 8));
}

TEST_F(AsyncCopy, ACountOfZerosInTheAddressIsExact) { EXPECT_EQ(read(filling, 0x1008, 16), Read(0x1000, 8)); }

}  // namespace
}  // namespace culprit::testing
