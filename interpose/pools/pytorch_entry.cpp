#include "interpose/pools/pytorch_entry.h"

#include <x86intrin.h>

#include <algorithm>
#include <cstring>

#include "interpose/stack_room.h"

namespace culprit {
namespace {

// An entry has the processor's cycle count. After it come strings, whose unused bytes hold any old value.
uint8_t time_word(const EntryWords& entry, uint8_t after) {
  constexpr uint64_t a_few_seconds = uint64_t{1} << 34;
  const uint64_t now = __rdtsc();
  for (size_t word = after + 1U; word < entry.size(); ++word) {
    if (entry[word] > UINT32_MAX && now + a_few_seconds - entry[word] < 2 * a_few_seconds)
      return static_cast<uint8_t>(word);
  }
  return 0;
}

// The pool rounds up to 512 bytes, and does not split off a remainder that is small beside the block.
bool may_round_to(uint64_t size, uint64_t rounded) {
  return size != 0 && size <= rounded && (rounded - size < 512 || size > rounded / 4);
}

}  // namespace

EntryWords copy_of_entry(const void* entry) {
  constexpr size_t page = 4096;
  const auto address = reinterpret_cast<uintptr_t>(entry);
  size_t readable = page - address % page;
  if (readable < sizeof(EntryWords)) {
    const std::span<std::byte> stack = stack_of_this_thread();
    const uintptr_t offset = address - reinterpret_cast<uintptr_t>(stack.data());
    if (offset < stack.size()) readable = stack.size() - offset;
  }
  EntryWords words{};
  std::memcpy(words.data(), entry, std::min(readable, sizeof words));
  return words;
}

std::optional<EntryLayout> layout_of(const EntryWords& entry, uint64_t address, uint64_t rounded_size) {
  const auto* found = std::find(entry.begin() + 1, entry.end(), address);
  if (action_of(entry[0]) != EntryAction::alloc || found == entry.end()) return std::nullopt;
  EntryLayout layout{.address = static_cast<uint8_t>(found - entry.begin())};
  const uint8_t time = time_word(entry, layout.address);
  for (uint8_t word = 1; word < time; ++word) {
    if (word == layout.address || !may_round_to(entry[word], rounded_size)) continue;
    // A small number may be a pool's id, which comes later.
    if (layout.size == 0 || (rounded_size > 512 && entry[word] > entry[layout.size])) layout.size = word;
  }
  if (layout.size == 0) return std::nullopt;
  const int pool = time - 2;
  if (pool > std::max(layout.address, layout.size)) layout.pool = static_cast<uint8_t>(pool);
  return layout;
}

}  // namespace culprit
