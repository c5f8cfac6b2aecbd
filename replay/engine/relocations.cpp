#include "replay/engine/relocations.h"

#include <cstring>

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
  auto move = moves_.upper_bound(recorded);
  if (move == moves_.begin() || (--move)->second.end <= recorded) return recorded;
  return move->second.actual + (recorded - move->first);
}

std::vector<std::byte> Relocations::arguments_of(const Launch& launch) const {
  std::vector<std::byte> arguments = launch.arguments;
  if (moves_.empty()) return arguments;
  for (size_t offset = 0; const Address word : argument_words(launch)) {
    const Address actual = (*this)(word);
    std::memcpy(&arguments[offset], &actual.value, sizeof actual);
    offset += sizeof actual;
  }
  return arguments;
}

}  // namespace culprit
