#pragma once

#include <array>
#include <bitset>
#include <map>

#include "capture_format/memory/span.h"
#include "replay/engine/experiments/lab.h"

namespace culprit {

// Values for some bytes of memory: those that would hold something else, had an experiment's change happened.
class Delta {
 public:
  static Delta filled(std::span<const Span> spans, uint8_t value);

  bool empty() const { return pages_.empty(); }
  uint64_t bytes() const;
  // What it takes of the host's memory.
  uint64_t footprint() const { return pages_.size() * sizeof(Page); }
  // A bit for each value that some byte has.
  std::bitset<256> values() const;
  // Whole pages that hold every byte. Neighbours are joined, to spare copies.
  std::vector<Range> ranges() const;

  // Takes each byte of `changed` that is not as in `plain`.
  void add_differences(Address address, Bytes changed, Bytes plain);
  // Takes the other's bytes within the span, moved by as much as `to` is from the span's start.
  void add_moved(const Delta& other, const Span& span, Address to);
  void add(const Delta& other, const Span& span) { add_moved(other, span, span.range.begin); }
  void add(const Delta& other);

  // Gives all its bytes this value.
  void fill(uint8_t value);
  bool overlaps(const Span& span) const;
  void erase(const Span& span);
  void erase(const Delta& other);
  // Drops the bytes for which the other has the same value.
  void erase_equal(const Delta& other);

  // The same bytes, with the values that memory holds now.
  Delta current(Lab& lab) const;
  void write(Lab& lab) const;

 private:
  static constexpr uint64_t page_bytes = 4096;
  static constexpr uint64_t line_bytes = Span::period;

  struct Page {
    std::array<std::byte, page_bytes> values{};
    // A bit for each byte that has a value.
    std::array<uint64_t, page_bytes / line_bytes> masks{};

    bool empty() const { return masks == decltype(masks){}; }
  };

  // Calls visit(address, page, line, bits) for each line that has bytes of the span. `pages` may be const.
  static void for_each_line(auto& pages, const Span& span, const auto& visit);
  // Of the bytes that both have, drops those that the function picks, given each line's two sets of values.
  void reduce_by(const Delta& other, const auto& bits_to_drop);
  Page& page_at(Address address) { return pages_[rounded_out({address, 1}, page_bytes).begin]; }

  // None is empty.
  std::map<Address, Page> pages_;
};

}  // namespace culprit
