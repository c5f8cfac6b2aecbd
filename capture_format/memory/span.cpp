#include "capture_format/memory/span.h"

#include <algorithm>
#include <bit>

#include "base/search.h"

namespace culprit {
namespace {

int phase(Address address) { return static_cast<int>(address.value % Span::period); }

}  // namespace

uint64_t Span::bytes() const {
  if (mask == all) return range.size;
  const uint64_t tail = std::rotr(mask, phase(range.begin)) & ((uint64_t{1} << range.size % period) - 1);
  return range.size / period * static_cast<uint64_t>(std::popcount(mask)) +
         static_cast<uint64_t>(std::popcount(tail));
}

Address Span::first() const {
  return range.begin + static_cast<uint64_t>(std::countr_zero(std::rotr(mask, phase(range.begin))));
}

Address Span::last() const {
  return Address{range.end().value - 1 -
                 static_cast<uint64_t>(std::countl_zero(std::rotr(mask, phase(range.end()))))};
}

Span Span::moved(Address from, Address to) const {
  return {{to + (range.begin - from), range.size}, std::rotl(mask, phase(to) - phase(from))};
}

std::optional<Span> intersection(const Span& one, const Span& other) {
  if (!one.range.overlaps(other.range)) return std::nullopt;
  const Address begin = std::max(one.range.begin, other.range.begin);
  const Span common{{begin, std::min(one.range.end(), other.range.end()) - begin}, one.mask & other.mask};
  if (common.empty()) return std::nullopt;
  return common;
}

std::vector<Range> joined(std::vector<Range> ranges) {
  std::ranges::sort(ranges, {}, &Range::begin);
  std::vector<Range> result;
  for (const Range range : ranges) {
    if (result.empty() || result.back().end() < range.begin) {
      result.push_back(range);
    } else {
      result.back().size = std::max(result.back().end(), range.end()) - result.back().begin;
    }
  }
  return result;
}

bool any_contains(std::span<const Range> ranges, Address address) {
  const Range* range = last_up_to(ranges, address, &Range::begin);
  return range != nullptr && range->contains(address);
}

}  // namespace culprit
