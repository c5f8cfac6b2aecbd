#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "capture_format/memory/span.h"

namespace culprit {

// At most one value for each byte of the address space. A change costs a logarithm, plus one step for each
// piece that it covers; a solid span leaves a single piece behind.
template <class Value>
class SpanMap {
 public:
  void assign(const Span& span, const Value& value) { change(span, &value); }
  void erase(const Span& span) { change(span, nullptr); }
  bool empty() const { return pieces_.empty(); }

  // Calls visit(bytes, value) for every part of the span that has a value, in order of address.
  template <class Visit>
  void for_each(const Span& span, const Visit& visit) const {
    auto piece = pieces_.upper_bound(span.range.begin);
    if (piece != pieces_.begin()) --piece;
    for (; piece != pieces_.end() && piece->first < span.range.end(); ++piece) {
      const Range range{piece->first, piece->second.end - piece->first};
      for (const auto& [mask, value] : piece->second.entries) {
        if (const auto common = intersection(span, {range, mask})) visit(*common, value);
      }
    }
  }

  bool has_any(const Span& span) const {
    bool found = false;
    for_each(span, [&](const Span&, const Value&) { found = true; });
    return found;
  }

 private:
  struct Piece {
    Address end;
    // Their masks are disjoint.
    std::vector<std::pair<uint64_t, Value>> entries;
  };
  using Pieces = std::map<Address, Piece>;

  // Gives the first piece that begins at or after the address.
  typename Pieces::iterator split_at(Address address) {
    const auto after = pieces_.lower_bound(address);
    if (after == pieces_.begin()) return after;
    Piece& before = std::prev(after)->second;
    if (before.end <= address) return after;
    const auto second_half = pieces_.emplace_hint(after, address, before);
    before.end = address;
    return second_half;
  }

  void change(const Span& span, const Value* value) {
    if (span.range.size == 0) return;
    const Address end = span.range.end();
    const auto last = split_at(end);
    auto piece = split_at(span.range.begin);
    if (span.mask == Span::all && value != nullptr && piece != last && piece->first == span.range.begin) {
      // Programs touch the same buffer again and again, and that needs no new piece.
      pieces_.erase(std::next(piece), last);
      piece->second.end = end;
      piece->second.entries.assign(1, {Span::all, *value});
      return;
    }
    if (span.mask == Span::all) piece = pieces_.erase(piece, last);

    for (Address next = span.range.begin; next < end;) {
      if (piece == last || next < piece->first) {
        piece = pieces_.emplace_hint(piece, next, Piece{piece == last ? end : piece->first});
      }
      next = piece->second.end;
      set(piece->second, span.mask, value);
      piece = piece->second.entries.empty() ? pieces_.erase(piece) : std::next(piece);
    }
  }

  static void set(Piece& piece, uint64_t mask, const Value* value) {
    for (auto& entry : piece.entries) entry.first &= ~mask;
    std::erase_if(piece.entries, [](const auto& entry) { return entry.first == 0; });
    if (value == nullptr) return;
    const auto same = std::ranges::find(piece.entries, *value, &std::pair<uint64_t, Value>::second);
    if (same == piece.entries.end()) {
      piece.entries.emplace_back(mask, *value);
    } else {
      same->first |= mask;
    }
  }

  Pieces pieces_;
};

}  // namespace culprit
