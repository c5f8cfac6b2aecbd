#include "capture_format/memory/address_history.h"

#include <algorithm>
#include <numeric>

namespace culprit {

void AddressHistory::add(Piece piece) {
  latest_[piece.range.begin] = stays_.size();
  stays_.push_back({piece, changes_.size()});
}

void AddressHistory::change(OpId when, Range range) {
  changes_.push_back(when);
  for (const auto [cut, owner] : latest_within(range)) {
    stays_[latest_.extract(cut.begin).mapped()].end = changes_.size();
    if (cut.begin < range.begin) add({{cut.begin, range.begin - cut.begin}, owner});
    if (range.end() < cut.end()) add({{range.end(), cut.end() - range.end()}, owner});
  }
}

void AddressHistory::assign(OpId when, Range range, size_t owner) {
  if (range.size == 0) return;
  change(when, range);
  add({range, owner});
}

void AddressHistory::erase(OpId when, Range range) {
  if (range.size != 0) change(when, range);
}

std::vector<AddressHistory::Piece> AddressHistory::latest_within(Range range) const {
  std::vector<Piece> found;
  auto entry = latest_.upper_bound(range.begin);
  if (entry != latest_.begin()) --entry;
  for (; entry != latest_.end() && entry->first < range.end(); ++entry) {
    if (const Piece& piece = stays_[entry->second].piece; piece.range.overlaps(range)) found.push_back(piece);
  }
  return found;
}

void AddressHistory::for_each_node(const Stay& stay, const auto& visit) const {
  const size_t versions = changes_.size() + 1;
  size_t left = stay.first + versions;
  for (size_t right = std::min(stay.end, versions) + versions; left < right; left /= 2, right /= 2) {
    if (left % 2 == 1) visit(left++);
    if (right % 2 == 1) visit(--right);
  }
}

void AddressHistory::finish() {
  latest_.clear();
  std::ranges::sort(stays_, {}, [](const Stay& stay) { return stay.piece.range.begin; });
  list_starts_.assign(2 * (changes_.size() + 1) + 1, 0);
  for (const Stay& stay : stays_) for_each_node(stay, [&](size_t node) { ++list_starts_[node]; });
  std::partial_sum(list_starts_.begin(), list_starts_.end(), list_starts_.begin());
  lists_.resize(list_starts_.back());
  // Filling each list from its end leaves its start behind.
  for (auto stay = static_cast<uint32_t>(stays_.size()); stay-- > 0;)
    for_each_node(stays_[stay], [&](size_t node) { lists_[--list_starts_[node]] = stay; });
}

AddressHistory::Version AddressHistory::before(OpId operation) const {
  return Version{static_cast<size_t>(std::ranges::lower_bound(changes_, operation) - changes_.begin())};
}

void AddressHistory::for_each_list(Version version, const auto& visit) const {
  if (stays_.empty()) return;
  for (size_t node = version.value + changes_.size() + 1; node != 0; node /= 2) {
    const size_t size = list_starts_[node + 1] - list_starts_[node];
    if (size != 0) visit(std::span(lists_).subspan(list_starts_[node], size));
  }
}

std::pair<const AddressHistory::Piece*, const AddressHistory::Piece*> AddressHistory::around(
    Version version, Address address) const {
  // The stays are sorted by address, so their numbers compare as their addresses do.
  const auto split = static_cast<size_t>(
      std::ranges::upper_bound(stays_, address, {}, [](const Stay& stay) { return stay.piece.range.begin; }) -
      stays_.begin());
  size_t below_end = 0;
  size_t above = stays_.size();
  for_each_list(version, [&](std::span<const uint32_t> list) {
    const auto next = std::ranges::lower_bound(list, split);
    if (next != list.begin()) below_end = std::max<size_t>(below_end, *std::prev(next) + 1);
    if (next != list.end()) above = std::min<size_t>(above, *next);
  });
  return {below_end != 0 ? &stays_[below_end - 1].piece : nullptr,
          above != stays_.size() ? &stays_[above].piece : nullptr};
}

const AddressHistory::Piece* AddressHistory::at(Version version, Address address) const {
  // Most words of a kernel's arguments are small numbers.
  if (stays_.empty() || address < begin_of(0)) return nullptr;
  const Piece* below = around(version, address).first;
  return below != nullptr && below->range.contains(address) ? below : nullptr;
}

void AddressHistory::add_within(Version version, Range range, std::vector<Piece>& found) const {
  for_each_list(version, [&](std::span<const uint32_t> list) {
    auto stay =
        std::ranges::upper_bound(list, range.begin, {}, [&](size_t index) { return begin_of(index); });
    if (stay != list.begin()) --stay;
    for (; stay != list.end() && begin_of(*stay) < range.end(); ++stay) {
      if (const Piece& piece = stays_[*stay].piece; piece.range.overlaps(range)) found.push_back(piece);
    }
  });
}

}  // namespace culprit
