#include "replay/engine/relocations.h"

#include <cstring>

#include "base/search.h"

namespace culprit {

void Relocations::add(Range recorded, Address actual) {
  remove(recorded);
  moves_[recorded.begin] = {recorded.end(), actual};
}

void Relocations::remove(Range recorded) {
  auto first = moves_.lower_bound(recorded.begin);
  if (first != moves_.begin() && std::prev(first)->second.end > recorded.begin) --first;
  moves_.erase(first, moves_.lower_bound(recorded.end()));
}

Address Relocations::operator()(Address recorded) const {
  const auto* move = last_up_to(moves_, recorded);
  if (move == nullptr || move->second.end <= recorded) return recorded;
  return move->second.actual + (recorded - move->first);
}

std::vector<std::byte> Relocations::pointers_in(Bytes bytes) const {
  std::vector<std::byte> result(bytes.begin(), bytes.end());
  for (size_t offset = 0; !moves_.empty() && offset + sizeof(Address) <= result.size();
       offset += sizeof(Address)) {
    Address word;
    std::memcpy(&word.value, &result[offset], sizeof word);
    word = (*this)(word);
    std::memcpy(&result[offset], &word.value, sizeof word);
  }
  return result;
}

}  // namespace culprit
