#pragma once

// What the host shares with the probe's device code.
//
// Every byte that the replay knows has three bits in a shadow: read, written, updated atomically. The patches
// set them and list the blocks that they dirty. After each launch one kernel turns the dirty blocks into
// edges, where the pattern of bits changes, and another clears them.

#include <cstdint>

#include "replay/probe/async_copy.h"
#include "replay/probe/meeting.h"
#include "replay/probe/territory_table.h"
#include "replay/probe/watch_list.h"

namespace culprit::probe {

// What CUDA's atomic functions take.
using Word = unsigned long long;

constexpr uint32_t line_bytes = 64;
constexpr uint32_t block_lines = 64;
constexpr uint32_t block_bytes = line_bytes * block_lines;
// A launch is lent a slot of the shadow for each page of bits that it touches, so a pool that is reserved and
// never used costs nothing. An empty block lies before each slot and after the last.
constexpr uint32_t page_blocks = 512;
constexpr uint32_t page_lines = page_blocks * block_lines;
constexpr uint32_t slot_blocks = page_blocks + 1;
// In the order of AccessKind.
enum Plane : uint32_t { read_plane, write_plane, atomic_plane, planes };

constexpr uint32_t foreign_slots = 64;
constexpr uint32_t writer_slots = 1U << 22;
constexpr uint32_t most_jitter_sites = 32;

// Addresses of this process, and where their bits begin.
struct ShadowedRange {
  uint64_t begin;
  uint64_t end;
  uint64_t shadow_byte;
};

// From this line of this plane on, lines have this mask.
struct Edge {
  // line * planes + plane
  uint64_t word;
  uint64_t mask;
};

// An access outside every range. It is written straight to host memory, since it may be about to fault.
struct ForeignAccess {
  uint64_t address;
  uint32_t size;
  uint32_t plane;
  // That of the launch.
  uint32_t salt;
};

enum Observed : uint32_t {
  shared_write = 1,
  any_atomic = 2,
  read_across_blocks = 4,
  out_of_slots = 8,
};

// What a launch leaves for the host, beside its edges.
struct LaunchResult {
  // Its edges follow those of the launch before it, and end here.
  uint64_t edges_end;
  uint32_t observed;
  uint32_t has_ended;
};

// With around_wait, the planes hold a chained launch's loads before its dependency wait (read), its stores
// before that (atomic), and all its other loads and updates (write). `strong` then lists the instructions
// before the wait.
enum Measuring : uint32_t {
  no_access,
  every_access,
  plain_accesses,
  provenance,
  watched_accesses,
  around_wait,
  racing_threads
};

// The addresses of a kernel's volatile and atomic loads and stores, sorted. That of a load which may as well
// be __ldcg has its lowest bit set.
struct StrongAccesses {
  const uint64_t* addresses;
  uint32_t count;
};

// The host sets this before each launch.
struct LaunchState {
  uint32_t observed;
  uint32_t dirty_blocks;
  // Differs between launches, so that old entries of `writers` mean nothing.
  uint32_t salt;
  Word foreign_pages[foreign_slots];

  Measuring measuring;
  uint32_t jitter_nanoseconds;
  Word jitter_began;
  uint64_t jitter_seed;
  uint64_t kernel_pc;
  uint32_t jitter_sites;
  uint32_t jitter_offsets[most_jitter_sites];
  ZeroFillTable zero_fill;
  StrongAccesses strong;
  Tracing tracing;
  Meeting meeting;
  WatchList watch_list;
};

struct State {
  LaunchState launch;

  const ShadowedRange* ranges;
  uint32_t range_count;
  // For each slot, its page plus one; zero while it is free.
  uint32_t* slot_pages;
  uint32_t slot_count;
  // Indexed by line * planes + plane, where the line is counted through the slots.
  Word* shadow;
  uint32_t* is_dirty;
  uint32_t* dirty_list;
  // A lossy table of which block last wrote an address.
  Word* writers;
  ForeignAccess* foreign;
  // Of all the launches that the host has not collected yet.
  Word edge_count;
};

}  // namespace culprit::probe
