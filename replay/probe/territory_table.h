#pragma once

// Which of a launch's territories an access touches, and which the words that it loads lead to.

#include <cstdint>

#include "replay/probe/host_and_device.h"

namespace culprit::probe {

// Both lists are pairs of words, sorted by their first.
struct TerritoryTable {
  // Where each territory begins and ends.
  const uint64_t* bounds;
  // An offset, and the territory that it leads to.
  const uint64_t* offsets;
  uint32_t territory_count;
  uint32_t offset_count;
};

// How many pairs begin with at most this value.
CULPRIT_HOST_AND_DEVICE uint32_t pairs_up_to(const uint64_t* pairs, uint32_t count, uint64_t value) {
  uint32_t low = 0;
  for (uint32_t high = count; low < high;) {
    const uint32_t middle = (low + high) / 2;
    if (pairs[uint64_t{2} * middle] <= value) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// The count of territories if the address is in none.
CULPRIT_HOST_AND_DEVICE uint32_t territory_at(const TerritoryTable& table, uint64_t address) {
  const uint32_t after = pairs_up_to(table.bounds, table.territory_count, address);
  return after != 0 && address < table.bounds[uint64_t{2} * after - 1] ? after - 1 : table.territory_count;
}

// Calls note(instruction, territory) for what is touched, and with an instruction of zero for what a loaded
// word leads to. `word_at` reads eight aligned bytes.
template <class Read, class Note>
CULPRIT_HOST_AND_DEVICE void trace_access(const TerritoryTable& table, uint64_t instruction, uint64_t address,
                                          uint32_t size, bool loads, const Read& word_at, const Note& note) {
  const auto note_at = [&](uint64_t by, uint64_t place) {
    if (const uint32_t territory = territory_at(table, place); territory != table.territory_count)
      note(by, territory);
  };
  note_at(instruction, address);
  // A pointer may be loaded in halves. Only an offset of 64 bits can reach from one allocation to another.
  for (uint64_t place = address / 8 * 8; loads && place < address + size; place += 8) {
    const uint64_t word = word_at(place);
    note_at(0, word);
    for (uint64_t after = size >= 8 ? pairs_up_to(table.offsets, table.offset_count, word) : 0;
         after != 0 && table.offsets[2 * after - 2] == word; --after)
      note(0, static_cast<uint32_t>(table.offsets[2 * after - 1]));
  }
}

// One that the GPU has noted for the first time.
struct LoggedSighting {
  uint64_t instruction;
  uint32_t territory;
  // The launch's place among those that the host has not collected yet.
  uint32_t launch;
};

constexpr uint64_t most_sightings = uint64_t{1} << 18;

// It lies in pinned memory. The count goes on once there is no more room.
struct SightingLog {
  unsigned long long count;
  LoggedSighting entries[most_sightings];
};

struct Tracing {
  TerritoryTable table;
  SightingLog* log;
  uint32_t launch;
};

}  // namespace culprit::probe
