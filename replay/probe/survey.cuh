// Finds pairs of threads that touch one word with no barrier of their block between.
#pragma once

#include "replay/probe/threads.cuh"

namespace culprit::probe {

// One thread's access, as the patches see it.
struct Step {
  uint64_t pc;
  // In shared memory, counted through all the blocks.
  uint64_t address;
  uint32_t size;
  Plane plane;
  bool is_shared;
  bool lands_late;
  // What a store writes; null if that is not known.
  const void* value;
};

struct alignas(16) Mark {
  uint64_t word : 46;
  // A hash, or zero.
  uint64_t value : 8;
  uint64_t ticks : 10;
  uint64_t block : 22;
  uint64_t thread : 10;
  uint64_t instruction : 17;
  uint64_t barriers : 8;
  uint64_t bytes : 4;
  uint64_t plane : 2;
  uint64_t lands_late : 1;
};
constexpr uint64_t shared_word = uint64_t{1} << 45;

// A mark moves whole, so that it is never half one thread's and half another's.
__device__ __forceinline__ Mark load_mark(const uint64_t* place) {
  uint64_t halves[2];
  asm volatile("ld.volatile.v2.u64 {%0, %1}, [%2];"
               : "=l"(halves[0]), "=l"(halves[1])
               : "l"(place)
               : "memory");
  Mark mark;
  memcpy(&mark, halves, sizeof mark);
  return mark;
}

__device__ __forceinline__ void store_mark(const uint64_t* place, const Mark& mark) {
  uint64_t halves[2];
  memcpy(halves, &mark, sizeof mark);
  asm volatile("st.volatile.v2.u64 [%2], {%0, %1};" ::"l"(halves[0]), "l"(halves[1]), "l"(place) : "memory");
}

// Threads that store in the same moment must still see each other. Before Hopper the halves move apart, which
// can spoil an example.
__device__ __forceinline__ Mark exchange_mark(uint64_t* place, Mark mark) {
#if __CUDA_ARCH__ >= 900
  return atomicExch(reinterpret_cast<Mark*>(place), mark);
#else
  Word halves[2];
  memcpy(halves, &mark, sizeof mark);
  for (int half = 0; half < 2; ++half)
    halves[half] = atomicExch(reinterpret_cast<Word*>(place) + half, halves[half]);
  memcpy(&mark, halves, sizeof mark);
  return mark;
#endif
}

__device__ __forceinline__ uint32_t& barriers_passed(SurveyTables& tables) {
  return tables.barriers[(uint64_t{block_number()} * 32 + thread_number() / 32) % counted_warps];
}

__device__ __forceinline__ void count_barrier(SurveyTables& tables) {
  if (thread_number() % 32 + 1 == static_cast<uint32_t>(__ffs(static_cast<int>(__activemask()))))
    atomicAdd(&barriers_passed(tables), 1);
}

__device__ __forceinline__ Party party_of(const Mark& mark) {
  return {static_cast<uint32_t>(mark.instruction) * 16, static_cast<uint32_t>(mark.plane),
          static_cast<uint32_t>(mark.block), static_cast<uint32_t>(mark.thread)};
}

// Logs a few examples of each pair of instructions, since only some threads' order may matter.
__device__ __forceinline__ void compare_marks(const Meeting& meeting, const Mark& earlier, const Mark& own) {
  const bool same_block = earlier.block == own.block;
  if (earlier.word != own.word || (earlier.bytes & own.bytes) == 0 ||
      (same_block && (earlier.thread == own.thread || earlier.barriers != own.barriers)))
    return;
  const bool is_shared = (own.word & shared_word) != 0;
  const bool same_warp = same_block && earlier.thread / 32 == own.thread / 32;
  if (earlier.plane == atomic_plane && own.plane == atomic_plane && (same_block || is_shared)) return;
  // Lanes hand shared memory on all the time, and stay together, so that one cannot be held alone.
  if (is_shared && same_warp && earlier.instruction != own.instruction) return;

  const bool equal = own.value != 0 && earlier.value == own.value && earlier.bytes == own.bytes;
  const uint64_t sort =
      (equal ? 8 : earlier.thread / 32 % 8) * 4 + (same_warp ? 2 : 0) + (same_block ? 1 : 0);
  const Word key =
      mixed(uint64_t{earlier.instruction} << 40 | uint64_t{own.instruction} << 20 | sort << 1 | 1);
  Word& logged = meeting.tables->logged[key % conflict_keys];
  if (fresh(logged) != 0 || atomicCAS(&logged, 0, key) != 0) return;
  const uint32_t place = atomicAdd(&meeting.log->conflict_count, 1);
  if (place >= most_conflicts) return;
  const auto ticks = static_cast<uint32_t>(own.ticks - earlier.ticks + 1) % 1024;
  meeting.log->conflicts[place] = {party_of(earlier),           party_of(own), (own.word & ~shared_word) * 4,
                                   (ticks << tick_bits) / 1000, is_shared,     equal,
                                   earlier.lands_late != 0};
}

__device__ __forceinline__ uint64_t hash_of_value(const Step& step, uint64_t skipped) {
  if (step.value == nullptr || step.plane != write_plane) return 0;
  uint64_t value = 0;
  for (uint32_t byte = 0; byte < 4 && byte < step.size; ++byte)
    value = value << 8 | static_cast<const uint8_t*>(step.value)[skipped + byte];
  return mixed(value + 1) % 255 + 1;
}

__device__ __forceinline__ void survey(const LaunchState& launch, const Step& step) {
  const Meeting& meeting = launch.meeting;
  const uint64_t instruction = (step.pc - launch.kernel_pc) / 16;
  if (instruction >> 17 != 0 || block_number() >> 22 != 0) return;
  const uint64_t now = nanoseconds() >> tick_bits;
  if (auto& [began, ended] = meeting.tables->ticks; fresh(ended) < now) {
    if (fresh(began) == 0) began = now;
    ended = now;
  }
  Mark own{};
  own.ticks = now;
  own.block = block_number();
  own.thread = thread_number();
  own.instruction = instruction;
  own.barriers = fresh(barriers_passed(*meeting.tables));
  own.bytes = step.size < 4 ? ((1U << step.size) - 1) << step.address % 4 : 0xf;
  own.plane = step.plane;
  own.lands_late = step.lands_late ? 1 : 0;
  // One thread would take long over all the words of a bulk copy.
  const uint64_t stride = (uint64_t{step.size} / 256 + 1) * 4;
  for (uint64_t skipped = 0; skipped < step.size; skipped += stride) {
    own.word = (step.address + skipped) / 4 | (step.is_shared ? shared_word : 0);
    own.value = hash_of_value(step, skipped);
    auto& [last_read, last_write] =
        meeting.tables->marks[(mixed(own.word / 32) * 32 + own.word % 32) % marked_words];
    // Each side leaves its mark before it looks, so that one of the two sees the other.
    if (step.plane == read_plane) {
      store_mark(last_read, own);
      compare_marks(meeting, load_mark(last_write), own);
    } else {
      compare_marks(meeting, exchange_mark(last_write, own), own);
      compare_marks(meeting, load_mark(last_read), own);
    }
  }
}

}  // namespace culprit::probe
