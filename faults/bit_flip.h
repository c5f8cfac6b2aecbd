#pragma once

#include <functional>

#include "capture_format/operation.h"

namespace culprit {

struct BitFlip {
  Address byte;
  uint8_t mask = 0;
  // Such a byte is out of a kernel's reach.
  bool pageable = false;
};

// A bit that the copy or memset writes. What a kernel writes is not known, so it is a bit of the byte that
// one of its arguments points at. Nothing if there is none.
std::optional<BitFlip> choose_bit(const Operation& work, uint64_t draw,
                                  const std::function<bool(Address)>& is_allocated);

}  // namespace culprit
