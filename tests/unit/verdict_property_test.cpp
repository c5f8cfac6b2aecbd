// Noise, an unrelated operation or a lost ability never turns "found" or "cannot tell" into "clean", and
// never gets a correct program accused.

#include <bitset>

#include "checks.h"
#include "pretend_gpu.h"
#include "verdict/judge.h"

namespace culprit::testing {
namespace {

enum class Bug {
  early_read,
  late_read,
  early_free,
  changed_source,
  unwritten_read,
  overrun,
  missing_barrier,
  count
};
// Where the result goes.
enum class Exit { readback, managed_memory, fault, nowhere, count };

enum Disturbance : size_t {
  rounding_in_the_result,
  wild_noise_in_the_result,
  noise_in_the_reader,
  unrelated_noise_before,
  unrelated_readback_after,
  small_copy_to_pinned,
  kernel_writes_pinned,
  harmless_instances,
  flaky_control,
  no_sanitizer_api,
  no_racecheck,
  little_time,
  disturbances,
};
using Disturbances = std::bitset<disturbances>;

class Program : public PretendGpu {
 public:
  Program(uint64_t own_seed, Bug bug, Exit exit, Disturbances with, bool mended)
      : bug_(bug), exit_(exit), with_(with), mended_(mended) {
    seed = own_seed;
    has_sanitizer_api = !with[no_sanitizer_api];
    has_racecheck = !with[no_racecheck];
    if (with[little_time]) most_runs = seeded_draw(seed, 100) % 12;
    if (with[flaky_control]) unlucky_runs = {1 + seeded_draw(seed, 101) % repeats};

    if (with[unrelated_noise_before]) {
      run_kernel(other_, "noise", [this](Thread& thread) { thread.store(aside_, 0, thread.chance()); });
      read_back(other_, aside_);
    }
    const int rounds = with[harmless_instances] ? 6 : 1;
    for (int round = 0; round < rounds; ++round) add_round(round == rounds / 2);
    if (with[unrelated_readback_after]) read_back(other_, zeroed());
  }

 private:
  // In a round that does not matter, the reader loads the same bytes and uses none of them.
  void add_round(bool matters) {
    const Region data = bug_ == Bug::unwritten_read ? alloc()
                        : bug_ == Bug::early_free   ? alloc(MemoryKind::pool, 256, one_)
                                                    : zeroed();
    const Region value = zeroed(4);
    if (bug_ == Bug::changed_source) {
      const OpId upload = copy(one_, alloc(MemoryKind::pinned, 8), part(data, 0, 8));
      signal();
      const OpId witness = sync(one_);
      if (!mended_) saw(witness, upload, Sighting::changed_source, "changed.");
    } else if (bug_ != Bug::late_read && (bug_ != Bug::unwritten_read || mended_)) {
      write_to(data);
      signal();
      if (bug_ != Bug::early_read || mended_) join(other_, one_);
    }

    add_reader(data, value, matters);
    if (mended_) join(one_, other_);
    if (bug_ == Bug::late_read) write_to(data);
    if (bug_ == Bug::early_free) free(data, one_);
    if (matters) add_exit(value);
    sync_context();
  }

  void write_to(const Region& data) {
    run_kernel(one_, "write", [=](Thread& thread) { thread.fill(data, 7); });
  }

  void signal() {
    if (with_[small_copy_to_pinned]) copy(one_, part(aside_, 8, 4), alloc(MemoryKind::pinned, 4));
    if (!with_[kernel_writes_pinned]) return;
    run_kernel(one_, "count",
               [count = alloc(MemoryKind::pinned, 4)](Thread& thread) { thread.store(count, 0, 1); });
  }

  void add_reader(const Region& data, const Region& value, bool matters) {
    run_kernel(other_, "read", [=, this](Thread& thread) {
      uint32_t result =
          thread.digest(part(data, 0, bug_ == Bug::overrun && matters && !mended_ ? 260 : 8)) / 2;
      if (bug_ == Bug::missing_barrier) {
        // Only the first and the last launch from a site are jittered, so this one matters in each.
        result += (mended_ ? thread.is_jittered() && false : thread.loses_race()) ? 1U << 30 : 0;
      } else if (!matters) {
        result = 0;
      }
      if (matters && runs == 0) recorded_value_ = result;
      thread.store(value, 0, result + (with_[noise_in_the_reader] ? thread.chance() % 4 : 0));
    });
  }

  void add_exit(const Region& value) {
    if (exit_ == Exit::nowhere) return;
    const Region result = exit_ == Exit::managed_memory ? alloc(MemoryKind::managed, 4) : zeroed(4);
    run_kernel(other_, "use", [=, this](Thread& thread) {
      uint32_t word = thread.load(value, 0);
      if (exit_ == Exit::fault && word - recorded_value_ >= 4) Thread::fault();
      if (with_[rounding_in_the_result]) word += thread.chance() % 100;
      if (with_[wild_noise_in_the_result]) word += thread.chance();
      thread.store(result, 0, word);
    });
    if (exit_ == Exit::readback) read_back(other_, result);
  }

  Bug bug_;
  Exit exit_;
  Disturbances with_;
  bool mended_;
  StreamId one_ = stream();
  StreamId other_ = stream();
  Region aside_ = zeroed();
  uint32_t recorded_value_ = 0;
};

Verdict verdict_on(uint64_t seed, Bug bug, Exit exit, Disturbances with, bool mended = false) {
  return judge(Program(seed, bug, exit, with, mended).checked());
}

class VerdictProperty : public ::testing::TestWithParam<int> {
 protected:
  Bug bug = static_cast<Bug>(GetParam());

  // Each disturbance alone, and then mixes of about a quarter of them.
  static Disturbances disturbances_for(uint64_t seed) {
    return seed < disturbances ? Disturbances(uint64_t{1} << seed)
                               : Disturbances(seeded_draw(seed, 1) & seeded_draw(seed, 2));
  }
  static constexpr uint64_t seeds = 40;
};
INSTANTIATE_TEST_SUITE_P(Bugs, VerdictProperty, ::testing::Range(0, static_cast<int>(Bug::count)));

TEST_P(VerdictProperty, NoDisturbanceMakesABugClean) {
  for (int index = 0; index < static_cast<int>(Exit::count); ++index) {
    const auto exit = static_cast<Exit>(index);
    // Unwritten bytes that arrive nowhere are no bug.
    if (bug == Bug::unwritten_read && exit == Exit::nowhere) continue;
    const Verdict undisturbed = verdict_on(0, bug, exit, {});
    EXPECT_NE(undisturbed, Verdict::clean) << "exit " << index;
    EXPECT_TRUE(undisturbed == Verdict::found || exit == Exit::managed_memory || exit == Exit::nowhere)
        << "exit " << index;
    for (uint64_t seed = 0; seed < seeds; ++seed) {
      const Disturbances with = disturbances_for(seed);
      EXPECT_NE(verdict_on(seed, bug, exit, with), Verdict::clean)
          << "exit " << index << ", seed " << seed << ": " << with;
    }
  }
}

TEST_P(VerdictProperty, NoDisturbanceAccusesItsTwinAndOnlyALostAbilityCastsDoubtOnIt) {
  for (uint64_t seed = 0; seed < seeds; ++seed) {
    const Disturbances with = disturbances_for(seed);
    const Verdict verdict =
        verdict_on(seed, bug, static_cast<Exit>(seed % static_cast<uint64_t>(Exit::count)), with, true);
    const bool has_lost_an_ability = with[no_sanitizer_api] || with[no_racecheck] || with[little_time];
    EXPECT_LE(verdict, has_lost_an_ability ? Verdict::inconclusive : Verdict::clean)
        << "seed " << seed << ": " << with;
  }
}

}  // namespace
}  // namespace culprit::testing
