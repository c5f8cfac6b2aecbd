#pragma once

// What the host shares with the patches that look for races within a kernel.

#include "verdict/conflict.h"

namespace culprit::probe {

// For each word, a lossy table has the last read and the last write. Each mark takes two 64-bit words.
constexpr uint64_t marked_words = uint64_t{1} << 21;
constexpr uint64_t counted_warps = uint64_t{1} << 20;
constexpr uint64_t conflict_keys = uint64_t{1} << 14;
constexpr uint32_t most_conflicts = 2048;
constexpr uint32_t most_meetings = 256;

// A thread waits for the other for twice the microseconds that lay between them, up to so many.
constexpr uint32_t longest_gap = 3000;
// A survey tells the time in units of this many bits of a nanosecond clock.
constexpr uint32_t tick_bits = 15;

// It is all zeros when a survey begins.
struct SurveyTables {
  alignas(16) uint64_t marks[marked_words][2][2];
  // How many barriers each warp has passed.
  uint32_t barriers[counted_warps];
  // The kinds of conflict that have been logged.
  unsigned long long logged[conflict_keys];
  // Of the first access and the last.
  uint64_t ticks[2];
};

// It lies in pinned memory.
struct MeetingLog {
  uint32_t conflict_count;
  Conflict conflicts[most_conflicts];
  uint32_t met[most_meetings];
};

// Who goes on first, once two threads have met.
enum class Lead : uint32_t { either, first, second };

struct Meeting {
  // Null unless the launch is surveyed.
  SurveyTables* tables;
  MeetingLog* log;

  // Null unless it holds two threads.
  uint32_t* met;
  Conflict conflict;
  Lead lead;
  // The patches' own.
  uint32_t phase;
  uint32_t tries[2];
  uint32_t copy_in_flight;
  uint32_t word_before_copy;
};

}  // namespace culprit::probe
