#include "verdict/suspect.h"

#include <algorithm>

namespace culprit {

uint64_t Suspect::size() const {
  uint64_t total = 0;
  for (const Span& span : bytes) total += span.bytes();
  return total;
}

Address Suspect::first_byte() const { return std::ranges::min(bytes, {}, &Span::first).first(); }

}  // namespace culprit
