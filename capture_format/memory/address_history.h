#pragma once

#include <map>
#include <vector>

#include "capture_format/ids.h"

namespace culprit {

// Disjoint ranges, each with an owner, as they stood before any operation of a trace. It is written once, in
// the order of issue, and can then be asked about any moment in logarithmic time.
class AddressHistory {
 public:
  struct Piece {
    Range range;
    size_t owner = 0;
  };
  // How many changes had been made.
  using Version = Strong<struct VersionTag, size_t>;

  // Both cut what they overlap.
  void assign(OpId when, Range range, size_t owner);
  void erase(OpId when, Range range);
  // After the changes so far.
  std::vector<Piece> latest_within(Range range) const;
  // Ends the writing.
  void finish();

  Version before(OpId operation) const;
  // The last piece that begins at or below the address, and the first that begins above it. Either may be
  // null.
  std::pair<const Piece*, const Piece*> around(Version version, Address address) const;
  const Piece* at(Version version, Address address) const;
  // Adds those that overlap the range, in no order.
  void add_within(Version version, Range range, std::vector<Piece>& found) const;

 private:
  struct Stay {
    Piece piece;
    // The versions that have it.
    size_t first = 0;
    size_t end = SIZE_MAX;
  };

  void change(OpId when, Range range);
  void add(Piece piece);
  void for_each_node(const Stay& stay, const auto& visit) const;
  void for_each_list(Version version, const auto& visit) const;
  Address begin_of(size_t stay) const { return stays_[stay].piece.range.begin; }

  std::vector<OpId> changes_;
  std::vector<Stay> stays_;
  std::map<Address, size_t> latest_;
  // A segment tree over the versions. A node lists, by address, the stays that cover its versions and not all
  // of its parent's. So one version's pieces are on the path from its leaf to the root.
  std::vector<size_t> list_starts_;
  std::vector<uint32_t> lists_;
};

}  // namespace culprit
