// That a stack which the unwinder recognises is the one that a walk finds.

#include "interpose/stacks/unwinder.h"

#include <alloca.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <csignal>
#include <unordered_set>

#include "base/mapped_file.h"
#include "checks.h"

namespace culprit::testing {
namespace {

class Caller {
 public:
  [[gnu::noinline]] void look() {
    const auto frame = static_cast<StackSlot>(__builtin_frame_address(0));
    const NativeStack walked = oracle_.walk(frame, is_generated);
    ASSERT_EQ(walked.addresses.front(), __builtin_return_address(0));
    const std::optional<NativeStack> known = unwinder_.look_up(frame);
    const NativeStack found = known ? *known : unwinder_.walk(frame, is_generated);
    ASSERT_TRUE(std::ranges::equal(found.addresses, walked.addresses));
    ASSERT_EQ(found.hash, walked.hash);
    recognised += known ? 1 : 0;
    stacks.insert(found.hash);
    depth = found.addresses.size();
  }

  // Each bit of `path` chooses a call, and all paths of one length end equally deep.
  [[gnu::noinline]] void descend(uint64_t path, int levels) {
    if (levels == 0) return look();
    const auto left = [&] { descend(path / 2, levels - 1); };
    const auto right = [&] { descend(path / 2, levels - 1); };
    path % 2 == 0 ? left() : right();
  }

  // The same, with frames whose sizes make up for each other.
  [[gnu::noinline]] void descend_unevenly(uint64_t path, int levels, size_t bytes) {
    const size_t taken = levels == 0 ? bytes : std::min(bytes, path / 2 % 2 * 256);
    [[maybe_unused]] void* volatile space = alloca(taken + 1);
    if (levels == 0) return look();
    const auto left = [&] { descend_unevenly(path / 4, levels - 1, bytes - taken); };
    const auto right = [&] { descend_unevenly(path / 4, levels - 1, bytes - taken); };
    path % 2 == 0 ? left() : right();
  }

  std::function<bool(void*)> is_generated;
  int recognised = 0;
  std::unordered_set<Hash> stacks;
  size_t depth = 0;

 private:
  Unwinder unwinder_;
  Unwinder oracle_;
};

TEST(Unwinding, StacksOfOneDepthAreRecognisedAndToldApart) {
  Caller caller;
  for (uint64_t turn = 0; turn < 2000; ++turn) caller.descend(seeded_draw(1, turn), 3);
  EXPECT_EQ(caller.stacks.size(), 8U);
  EXPECT_GT(caller.recognised, 1700);
}

TEST(Unwinding, MoreStacksThanItKeepsAreStillRight) {
  Caller caller;
  for (uint64_t turn = 0; turn < 20'000; ++turn)
    caller.descend(seeded_draw(2, turn), static_cast<int>(turn % 9));
  EXPECT_GT(caller.stacks.size(), 500U);
  EXPECT_GT(caller.recognised, 5000);
}

TEST(Unwinding, FramesOfChangingSizeAreNotMistaken) {
  Caller caller;
  for (uint64_t turn = 0; turn < 20'000; ++turn) caller.descend_unevenly(seeded_draw(3, turn), 3, 1024);
  EXPECT_EQ(caller.stacks.size(), 8U);
  EXPECT_GT(caller.recognised, 1000);
}

// With both alignment and arguments on the stack, GCC finds the caller through a register that it saves.
[[gnu::noinline]] void pass_many(Caller& caller, int, int, int, int, int, int, const void*) { caller.look(); }

[[gnu::noinline]] void realign(Caller& caller) {
  alignas(64) const std::array<char, 128> parameters{};
  pass_many(caller, 1, 2, 3, 4, 5, 6, parameters.data());
}

template <size_t bytes>
[[gnu::noinline]] void realign_below(Caller& caller) {
  [[maybe_unused]] std::array<char, bytes> unwritten;
  realign(caller);
}

[[gnu::noinline]] void realign_from_two_callers(Caller& caller, size_t offset) {
  [[maybe_unused]] void* volatile space = alloca(offset);
  const std::array callers{realign_below<32>, realign_below<16>};
  for (size_t turn = 0; turn < 400; ++turn) callers.at(turn % 2)(caller);
}

TEST(Unwinding, CallersOfARealignedFrameAreToldApart) {
  for (size_t offset = 16; offset <= 64; offset += 16) {
    Caller caller;
    realign_from_two_callers(caller, offset);
    EXPECT_EQ(caller.stacks.size(), 2U) << offset;
    EXPECT_GT(caller.recognised, 300) << offset;
  }
}

TEST(Unwinding, AFibersStackIsAlwaysWalked) {
  constexpr size_t bytes = 1 << 20;
  static Caller caller;
  const Mapping stack = map_memory(bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
  ucontext_t home{};
  ucontext_t fiber{};
  getcontext(&fiber);
  fiber.uc_stack = {.ss_sp = stack.get(), .ss_size = bytes};
  fiber.uc_link = &home;
  const auto run = [] {
    for (int turn = 0; turn < 100; ++turn) caller.look();
  };
  makecontext(&fiber, run, 0);
  swapcontext(&home, &fiber);
  EXPECT_EQ(caller.stacks.size(), 1U);
  EXPECT_EQ(caller.recognised, 0);
}

TEST(Unwinding, AStackTooDeepToKeepWholeIsRecognisedByItsInnerFrames) {
  Caller caller;
  for (int turn = 0; turn < 100; ++turn) caller.descend(0, 200);
  EXPECT_LE(caller.depth, 128U);
  EXPECT_GT(caller.recognised, 50);
}

[[gnu::noinline]] void call_as_generated_code(Caller& caller, uint64_t path) {
  void* from = __builtin_return_address(0);
  caller.is_generated = [from](void* address) { return address == from; };
  caller.descend(path, 1);
}

TEST(Unwinding, ItEndsBeforeGeneratedCode) {
  Caller caller;
  for (uint64_t turn = 0; turn < 200; ++turn) call_as_generated_code(caller, turn);
  // The last call, a lambda, the first call, and the function that made it.
  EXPECT_EQ(caller.depth, 4U);
  EXPECT_EQ(caller.stacks.size(), 2U);
  EXPECT_GT(caller.recognised, 100);
}

TEST(Unwinding, AStackThroughASignalIsAlwaysWalked) {
  static Caller caller;
  const auto before = std::signal(SIGUSR1, [](int) { caller.look(); });
  for (int turn = 0; turn < 100; ++turn) std::raise(SIGUSR1);
  std::signal(SIGUSR1, before);
  EXPECT_EQ(caller.stacks.size(), 1U);
  EXPECT_EQ(caller.recognised, 0);
}

}  // namespace
}  // namespace culprit::testing
