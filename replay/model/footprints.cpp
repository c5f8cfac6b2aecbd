#include "replay/model/footprints.h"

namespace culprit {
namespace {

void add_rows(std::vector<Access>& accesses, const Region& region, AccessKind kind) {
  if (region.space == Space::pageable || region.bytes() == 0) return;
  if (region.extent().size == region.bytes()) {
    accesses.push_back({{region.extent()}, kind});
    return;
  }
  for (uint64_t row = 0; row < region.height; ++row) accesses.push_back({{region.row(row)}, kind});
}

}  // namespace

std::vector<Access> Footprints::accesses_of(const Model& model, const Operation& operation) const {
  if (operation.is<Launch>()) return of(operation.id).accesses;
  std::vector<Access> accesses;
  if (const auto* memset = operation.as<Memset>()) add_rows(accesses, memset->to, AccessKind::write);
  const auto* copy = operation.as<Copy>();
  for (uint32_t index = 0; copy != nullptr && index < copy->transfers.size(); ++index) {
    const Transfer& transfer = copy->transfers[index];
    // A replay sends saved bytes, and does not read the host's buffer.
    if (!model.host_sources().bytes_for(operation, index)) {
      add_rows(accesses, transfer.from, AccessKind::read);
    }
    add_rows(accesses, transfer.to, AccessKind::write);
  }
  return accesses;
}

}  // namespace culprit
