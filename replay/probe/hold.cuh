// Holds two threads just before their accesses, and lets them go in a chosen order.
#pragma once

#include "replay/probe/survey.cuh"

namespace culprit::probe {

// A side that waits for the other has set its number plus one.
enum Phase : uint32_t { nobody_waits, first_waits, second_waits, have_met, leader_gone };

// A thread may pass its place several times, and be ordered with the other at some of them.
constexpr uint32_t most_tries = 3;
// Long enough for the rest of a small launch to get as far as it can.
constexpr uint32_t grace_naps = 600;

__device__ __forceinline__ uint32_t naps_for(const Conflict& conflict) {
  return 2 * min(conflict.microseconds, longest_gap);
}

// Naps of about a microsecond are counted, since a clock would go on while another process has the GPU.
__device__ __forceinline__ void nap_until(const Meeting& meeting, uint32_t phase, uint32_t naps) {
  for (uint32_t nap = 0; nap < naps && fresh(meeting.phase) < phase; ++nap) __nanosleep(1000);
}

__device__ __forceinline__ bool meets(Meeting& meeting, uint32_t side) {
  if (fresh(meeting.phase) >= have_met || meeting.tries[side]++ >= most_tries) return false;
  const uint32_t own = first_waits + side;
  const uint32_t found = atomicCAS(&meeting.phase, nobody_waits, own);
  if (found == nobody_waits) {
    nap_until(meeting, have_met, naps_for(meeting.conflict) + (meeting.lead == Lead::either ? 200 : 2000));
    return atomicCAS(&meeting.phase, own, nobody_waits) != own;
  }
  if (found >= have_met || atomicCAS(&meeting.phase, found, have_met) != found) return false;
  *static_cast<volatile uint32_t*>(meeting.met) = 1;
  __threadfence_system();
  return true;
}

// Both wait as long in either order, so that two runs differ in nothing else.
__device__ __forceinline__ void part(Meeting& meeting, uint32_t side) {
  if (meeting.lead == Lead::either) return;
  const bool leads = (meeting.lead == Lead::first) == (side == 0);
  if (!leads) nap_until(meeting, leader_gone, 4 * grace_naps);
  nap_until(meeting, UINT32_MAX, leads ? grace_naps : grace_naps + naps_for(meeting.conflict));
  if (leads) atomicExch(&meeting.phase, leader_gone);
}

__device__ __forceinline__ bool is_own(const Party& party) {
  return party.block == block_number() && party.thread == thread_number();
}

__device__ __forceinline__ uint32_t load_contested_word(const Conflict& conflict) {
  uint32_t word = 0;
  asm volatile("ld.volatile.shared.u32 %0, [%1];"
               : "=r"(word)
               : "r"(own_shared_address(conflict.address % shared_memory_stride))
               : "memory");
  return word;
}

__device__ __forceinline__ void store_contested_word(const Conflict& conflict, uint32_t word) {
  asm volatile("st.volatile.shared.u32 [%1], %0;" ::"r"(word),
               "r"(own_shared_address(conflict.address % shared_memory_stride))
               : "memory");
}

__device__ __forceinline__ void hold(LaunchState& launch, const Step& step) {
  Meeting& meeting = launch.meeting;
  const Conflict& conflict = meeting.conflict;
  if (step.is_shared != conflict.is_shared || conflict.address + 4 <= step.address ||
      step.address + step.size <= conflict.address)
    return;
  const uint32_t side = is_own(conflict.first) ? 0 : 1;
  const Party& party = side == 0 ? conflict.first : conflict.second;
  if (!is_own(party) || step.pc - launch.kernel_pc != party.offset) return;
  if (side == 0 && conflict.lands_late && step.lands_late) {
    meeting.word_before_copy = load_contested_word(conflict);
    meeting.copy_in_flight = 1;
  } else if (meets(meeting, side)) {
    part(meeting, side);
  }
}

// Until its thread has waited, a cp.async need not have landed. It cannot be delayed, so its word gets the
// old value back for as long as the other thread leads.
__device__ __forceinline__ void hold_before_wait(Meeting& meeting) {
  if (!is_own(meeting.conflict.first) || meeting.copy_in_flight == 0) return;
  meeting.copy_in_flight = 0;
  if (!meets(meeting, 0)) return;
  if (meeting.lead != Lead::second) return part(meeting, 0);
  nap_until(meeting, UINT32_MAX, grace_naps / 4);
  const uint32_t landed = load_contested_word(meeting.conflict);
  store_contested_word(meeting.conflict, meeting.word_before_copy);
  part(meeting, 0);
  store_contested_word(meeting.conflict, landed);
}

// Not inlined, so that it takes no registers from measuring.
__device__ __noinline__ inline void take_part(LaunchState& launch, const Step& step) {
  launch.meeting.tables != nullptr ? survey(launch, step) : hold(launch, step);
}

}  // namespace culprit::probe
