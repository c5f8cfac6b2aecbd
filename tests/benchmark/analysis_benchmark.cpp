// Times the model and the analysis of a long synthetic trace, and fails unless they find its one race.

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <iostream>

#include "replay/analysis/analysis.h"
#include "tests/support/measured_program.h"

namespace culprit::testing {
namespace {

constexpr uint64_t stream_count = 16;
constexpr uint64_t block_bytes = 16 << 10;
constexpr uint64_t own_blocks = 32;
constexpr uint64_t pool_blocks = 256;
constexpr uint64_t call_sites = 40;
constexpr uint64_t every_fourth_word = 0x000f'000f'000f'000f;

Region block(const Region& region, uint64_t index) { return part(region, index * block_bytes, block_bytes); }

// A correct program, but for one missing wait halfway through.
class Workload : public MeasuredProgram {
 public:
  explicit Workload(uint64_t operations) {
    for (Lane& lane : lanes_) {
      lane = {stream(), event(), zeroed(own_blocks * block_bytes)};
      lane.scratch = alloc(MemoryKind::pool, block_bytes, lane.stream);
    }
    while (last().value < operations / 2) step();
    const Region unguarded = zeroed();
    producer_ = kernel(lanes_[0].stream, "produce", {writing(unguarded)});
    consumer_ = kernel(lanes_[1].stream, "consume", {reading(unguarded)});
    while (last().value < operations) step();
  }

  bool is_just_the_race(const Analysis& analysis) const {
    if (analysis.suspects.size() != 1 || analysis.suspects[0].instances.size() != 1) return false;
    const Suspect& suspect = analysis.suspects[0].instances[0];
    return suspect.kind == FindingKind::race && suspect.other == producer_ && suspect.operation == consumer_;
  }

 private:
  struct Lane {
    StreamId stream;
    EventId event;
    Region own;
    Region scratch;
  };

  uint64_t draw(uint64_t below) { return seeded_draw(1, ++draws_) % below; }

  void step() {
    const Lane& lane = lanes_.at(draw(stream_count));
    const uint64_t choice = draw(10'000);
    if (choice < 1) {
      sync_context();
    } else if (choice < 10) {
      read_back(lane.stream, block(lane.own, 0));
      sync(lane.stream);
    } else if (choice < 300) {
      free(lane.scratch, lane.stream);
      reuse(lane.scratch, MemoryKind::pool, lane.stream);
      compute(lane, writing(lane.scratch));
    } else if (choice < 2300) {
      compute(lane, writing(take_block(lane)));
    } else {
      const uint64_t mask = choice < 3300 ? every_fourth_word << 4 * draw(4) : Span::all;
      compute(lane, writing(block(lane.own, draw(own_blocks)), mask));
    }
  }

  // As a caching allocator does, it waits for the block's last owner.
  Region take_block(const Lane& lane) {
    const uint64_t index = draw(pool_blocks);
    const Lane* former = std::exchange(owners_.at(index), &lane);
    if (former != nullptr && former != &lane) {
      record(former->event, former->stream);
      wait(lane.stream, former->event);
    }
    return block(pool_, index);
  }

  void compute(const Lane& lane, const Access& output) {
    const Region input = block(lane.own, draw(own_blocks));
    kernel(lane.stream, std::format("kernel_{}", draw(call_sites)), {reading(table_), reading(input), output},
           {table_.address, input.address, output.span.range.begin});
  }

  uint64_t draws_ = 0;
  Region table_ = zeroed(block_bytes);
  Region pool_ = zeroed(pool_blocks * block_bytes);
  std::array<Lane, stream_count> lanes_;
  std::array<const Lane*, pool_blocks> owners_{};
  OpId producer_;
  OpId consumer_;
};

struct Seconds {
  double cpu = 0;
  double wall = 0;
};

Seconds now() {
  return {static_cast<double>(std::clock()) / CLOCKS_PER_SEC,
          std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count()};
}

Seconds time_once(uint64_t operations) {
  Workload workload(operations);
  const Seconds start = now();
  const Analysis analysis = analyze(workload.model(), workload.footprints());
  const Seconds end = now();
  if (!workload.is_just_the_race(analysis)) {
    throw std::runtime_error(std::format("among {} operations, the {} suspects are not just the planted race",
                                         operations, analysis.suspects.size()));
  }
  return {end.cpu - start.cpu, end.wall - start.wall};
}

double median(std::array<Seconds, 3> runs, double Seconds::* clock) {
  std::ranges::sort(runs, {}, clock);
  return runs[1].*clock;
}

// The peak is the whole process's, with the trace and its footprints, so sizes must come in rising order.
Seconds report(uint64_t operations) {
  const std::array runs{time_once(operations), time_once(operations), time_once(operations)};
  const Seconds typical{median(runs, &Seconds::cpu), median(runs, &Seconds::wall)};
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::cout << std::format("{:>10} {:>8.3f} {:>8.3f} {:>14}\n", operations, typical.cpu, typical.wall,
                           usage.ru_maxrss / 1024)
            << std::flush;
  return typical;
}

void run() {
  std::cout << "operations    CPU s   wall s   peak RSS MiB   (median of 3)\n";
  const Seconds small = report(100'000);
  const Seconds large = report(1'000'000);
  std::cout << std::format("{:>10} {:>8.1f} {:>8.1f}\n", "ratio", large.cpu / small.cpu,
                           large.wall / small.wall)
            << "targets: a million operations in under 10 s and 2 GB, and a ratio of at most 12\n";
}

}  // namespace
}  // namespace culprit::testing

int main() {
  try {
    culprit::testing::run();
    return 0;
  } catch (const std::exception& problem) {
    std::cerr << problem.what() << '\n';
    return 1;
  }
}
