#include "faults/bit_flip.h"

namespace culprit {

std::optional<BitFlip> choose_bit(const Operation& work, uint64_t draw,
                                  const std::function<bool(Address)>& is_allocated) {
  std::vector<Region> targets;
  if (const auto* memset = work.as<Memset>()) targets.push_back(memset->to);
  if (const auto* copy = work.as<Copy>()) {
    for (const Transfer& transfer : copy->transfers) targets.push_back(transfer.to);
  }
  if (const auto* launch = work.as<Launch>()) {
    for (const Address word : argument_words(*launch)) {
      if (is_allocated(word)) targets.push_back({word, Space::device, 1});
    }
  }
  std::erase_if(targets, [](const Region& target) { return target.bytes() == 0 || target.is_outside(); });
  if (targets.empty()) return std::nullopt;

  const Region& target = targets[seeded_draw(draw, 0) % targets.size()];
  const uint64_t byte = seeded_draw(draw, 1) % target.bytes();
  return BitFlip{target.row(byte / target.width).begin + byte % target.width,
                 static_cast<uint8_t>(1U << seeded_draw(draw, 2) % 8), target.space == Space::pageable};
}

}  // namespace culprit
