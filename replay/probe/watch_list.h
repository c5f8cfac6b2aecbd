#pragma once

// Which accesses of a launch are the ones that a finding is about, and how they are reported to the host.

#include <cstdint>

#include "replay/probe/host_and_device.h"

namespace culprit::probe {

// In the order of Query::Sought.
enum Sought : uint32_t { these_bytes, wild_address, misaligned_address };

struct Watch {
  // A span: the bytes of this range whose address, modulo 64, is set in the mask.
  uint64_t begin;
  uint64_t end;
  uint64_t mask;
  Sought sought;
  uint32_t query;
};

// `is_wild` says whether an address lies outside all of the replay's memory.
template <class IsWild>
CULPRIT_HOST_AND_DEVICE bool is_watched(const Watch& watch, uint64_t address, uint32_t size,
                                        const IsWild& is_wild) {
  if (watch.sought == wild_address) return is_wild(address);
  // Only a copy that was cut short at the end of its source has a size that is no power of two.
  if (watch.sought == misaligned_address) return (size & (size - 1)) == 0 && (address & (size - 1)) != 0;
  for (uint64_t byte = address > watch.begin ? address : watch.begin;
       byte < watch.end && byte - address < size; ++byte) {
    if ((watch.mask >> byte % 64 & 1) != 0) return true;
  }
  return false;
}

// The first access by one instruction that answers one query.
struct Hit {
  uint64_t pc;
  uint64_t address;
  uint32_t query;
  // In the order of AccessKind.
  uint32_t plane;
  uint32_t block[3];
  uint32_t thread[3];
  // It is set last, since a fault may stop the thread that writes the rest.
  uint32_t is_whole;
};

constexpr uint32_t hit_slots = 1U << 16;

struct WatchList {
  const Watch* watches;
  uint32_t count;
  // A hash table that lasts for the pass. The hits lie in pinned memory, where they survive a fault.
  unsigned long long* keys;
  Hit* hits;
};

}  // namespace culprit::probe
