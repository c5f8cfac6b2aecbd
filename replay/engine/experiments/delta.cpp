#include "replay/engine/experiments/delta.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/search.h"

namespace culprit {
namespace {

// Copying this much more costs about what another copy does.
constexpr uint64_t widest_gap = 64 << 10;

// The bytes of the span within the line that begins at `line`.
uint64_t bits_of(const Span& span, Address line) {
  const auto below = [&](Address limit) {
    if (limit <= line) return uint64_t{0};
    return limit - line >= Span::period ? Span::all : (uint64_t{1} << (limit - line)) - 1;
  };
  return span.mask & below(span.range.end()) & ~below(span.range.begin);
}

void for_each_bit(uint64_t bits, const auto& visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<uint64_t>(std::countr_zero(bits)));
}

void copy_line(const std::byte* from, std::byte* to, uint64_t bits) {
  if (bits == Span::all) {
    std::memcpy(to, from, Span::period);
  } else {
    for_each_bit(bits, [&](uint64_t bit) { to[bit] = from[bit]; });
  }
}

uint64_t differing_bits(const std::byte* one, const std::byte* other, uint64_t count) {
  uint64_t bits = 0;
  if (std::memcmp(one, other, count) == 0) return bits;
  for (uint64_t bit = 0; bit < count; ++bit) bits |= static_cast<uint64_t>(one[bit] != other[bit]) << bit;
  return bits;
}

}  // namespace

void Delta::for_each_line(auto& pages, const Span& span, const auto& visit) {
  const Range range = rounded_out(span.range, line_bytes);
  for (auto entry = pages.lower_bound(rounded_out(range, page_bytes).begin);
       entry != pages.end() && entry->first < range.end(); ++entry) {
    auto& [begin, page] = *entry;
    const Address end = std::min(begin + page_bytes, range.end());
    for (Address address = std::max(begin, range.begin); address < end; address = address + line_bytes) {
      const uint64_t line = (address - begin) / line_bytes;
      if (const uint64_t bits = page.masks[line] & bits_of(span, address)) visit(address, page, line, bits);
    }
  }
}

Delta Delta::filled(std::span<const Span> spans, uint8_t value) {
  Delta delta;
  for (const Span& span : spans) {
    const Range lines = rounded_out(span.range, line_bytes);
    for (Address address = lines.begin; address < lines.end(); address = address + line_bytes) {
      if (const uint64_t bits = bits_of(span, address)) {
        delta.page_at(address).masks[address.value % page_bytes / line_bytes] |= bits;
      }
    }
  }
  delta.fill(value);
  return delta;
}

void Delta::fill(uint8_t value) {
  for (auto& [begin, page] : pages_) page.values.fill(std::byte{value});
}

uint64_t Delta::bytes() const {
  uint64_t count = 0;
  for (const auto& [begin, page] : pages_) {
    for (const uint64_t mask : page.masks) count += static_cast<uint64_t>(std::popcount(mask));
  }
  return count;
}

std::bitset<256> Delta::values() const {
  std::bitset<256> seen;
  for (const auto& [begin, page] : pages_) {
    for (uint64_t line = 0; line < page.masks.size(); ++line) {
      const std::byte* values = &page.values[line * line_bytes];
      for_each_bit(page.masks[line], [&](uint64_t bit) { seen.set(static_cast<size_t>(values[bit])); });
    }
  }
  return seen;
}

std::vector<Range> Delta::ranges() const {
  std::vector<Range> ranges;
  for (const auto& [begin, page] : pages_) {
    if (ranges.empty() || begin - ranges.back().end() > widest_gap) ranges.push_back({begin});
    ranges.back().size = begin + page_bytes - ranges.back().begin;
  }
  return ranges;
}

void Delta::add_differences(Address address, Bytes changed, Bytes plain) {
  for (uint64_t offset = 0; offset < changed.size();) {
    const Address at = address + offset;
    const uint64_t lead = at.value % line_bytes;
    const uint64_t count = std::min(line_bytes - lead, changed.size() - offset);
    if (const uint64_t bits = differing_bits(&changed[offset], &plain[offset], count)) {
      Page& page = page_at(at);
      page.masks[at.value % page_bytes / line_bytes] |= bits << lead;
      copy_line(&changed[offset], &page.values[at.value % page_bytes], bits);
    }
    offset += count;
  }
}

void Delta::add_moved(const Delta& other, const Span& span, Address to) {
  for_each_line(other.pages_, span, [&](Address address, const Page& from, uint64_t line, uint64_t bits) {
    // A line that moves by less than a whole line lands in two.
    while (bits != 0) {
      const auto first = static_cast<uint64_t>(std::countr_zero(bits));
      const Address at = to + (address + first - span.range.begin);
      const uint64_t lead = at.value % line_bytes;
      const uint64_t fitting = bits >> first & Span::all >> lead;
      Page& page = page_at(at);
      page.masks[at.value % page_bytes / line_bytes] |= fitting << lead;
      copy_line(&from.values[line * line_bytes + first], &page.values[at.value % page_bytes], fitting);
      bits &= ~(fitting << first);
    }
  });
}

void Delta::add(const Delta& other) {
  for (const Range range : other.ranges()) add(other, {range});
}

bool Delta::overlaps(const Span& span) const {
  bool found = false;
  for_each_line(pages_, span, [&](Address, const Page&, uint64_t, uint64_t) { found = true; });
  return found;
}

void Delta::erase(const Span& span) {
  for_each_line(pages_, span,
                [](Address, Page& page, uint64_t line, uint64_t bits) { page.masks[line] &= ~bits; });
  for (auto entry = pages_.lower_bound(rounded_out(span.range, page_bytes).begin);
       entry != pages_.end() && entry->first < span.range.end();) {
    entry = entry->second.empty() ? pages_.erase(entry) : std::next(entry);
  }
}

void Delta::reduce_by(const Delta& other, const auto& bits_to_drop) {
  for (const auto& [begin, theirs] : other.pages_) {
    Page* own = value_at(pages_, begin);
    if (own == nullptr) continue;
    for (uint64_t line = 0; line < own->masks.size(); ++line) {
      const uint64_t offset = line * line_bytes;
      own->masks[line] &= ~(theirs.masks[line] & bits_to_drop(&own->values[offset], &theirs.values[offset]));
    }
    if (own->empty()) pages_.erase(begin);
  }
}

void Delta::erase(const Delta& other) {
  reduce_by(other, [](const std::byte*, const std::byte*) { return Span::all; });
}

void Delta::erase_equal(const Delta& other) {
  reduce_by(other, [](const std::byte* own, const std::byte* theirs) {
    return ~differing_bits(own, theirs, line_bytes);
  });
}

Delta Delta::current(Lab& lab) const {
  Delta now = *this;
  for (const Range range : ranges()) {
    const std::vector<std::byte> bytes = lab.read(range);
    for_each_line(now.pages_, {range}, [&](Address address, Page& page, uint64_t line, uint64_t) {
      copy_line(&bytes[address - range.begin], &page.values[line * line_bytes], Span::all);
    });
  }
  return now;
}

void Delta::write(Lab& lab) const {
  for (const Range range : ranges()) {
    std::vector<std::byte> bytes = lab.read(range);
    for_each_line(pages_, {range}, [&](Address address, const Page& page, uint64_t line, uint64_t bits) {
      copy_line(&page.values[line * line_bytes], &bytes[address - range.begin], bits);
    });
    lab.write(range.begin, bytes);
  }
}

}  // namespace culprit
