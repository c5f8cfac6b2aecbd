#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

// PyTorch's TraceEntry, whose fields move between releases. They are found by values that are known.

namespace culprit {

// The start of an entry. Its first four bytes are its action.
using EntryWords = std::array<uint64_t, 16>;

enum class EntryAction : uint32_t { alloc, free_requested, free_completed };
inline EntryAction action_of(uint64_t first_word) { return static_cast<EntryAction>(first_word); }

// Each is the index of a word, or zero for a field that has not been found.
struct alignas(4) EntryLayout {
  uint8_t address = 0;
  uint8_t size = 0;
  uint8_t stream = 0;
  // The first of two, which are both zero for the common pool.
  uint8_t pool = 0;
};

// For an entry whose size is not known. What cannot safely be read is zero.
EntryWords copy_of_entry(const void* entry);

// From the entry of a block that has just been handed out. The stream is left for a later entry to show,
// since the first is nearly always null.
std::optional<EntryLayout> layout_of(const EntryWords& entry, uint64_t address, uint64_t rounded_size);

}  // namespace culprit
