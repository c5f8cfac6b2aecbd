#include "replay/model/footprints.h"

#include "base/error.h"

namespace culprit {
namespace {

constexpr uint64_t most_rows = 8'000'000;

void add_rows(std::vector<Access>& accesses, const Region& region, AccessKind kind, OpId user) {
  if (!region.is_replayed() || region.bytes() == 0) return;
  if (!region.has_padding()) {
    accesses.push_back({{region.extent()}, kind});
    return;
  }
  const uint64_t rows = rows_to_walk(region, user);
  for (uint64_t row = 0; row < rows; ++row) accesses.push_back({{region.row(row)}, kind});
}

}  // namespace

uint64_t rows_to_walk(const Region& region, OpId user) {
  if (region.height > most_rows) {
    throw CannotTell(
        std::format("#{} has over {} million rows with padding between them, too many to analyse", user,
                    most_rows / 1'000'000));
  }
  return region.height;
}

std::vector<Access> Footprints::accesses_of(const Model& model, const Operation& operation) const {
  std::vector<Access> accesses;
  const auto add_transfers = [&](const Copy& copy) {
    for (uint32_t index = 0; const Transfer& transfer : copy.transfers) {
      // A replay sends saved bytes, and does not read the host's buffer.
      if (!model.host_sources().bytes_for(operation, index++))
        add_rows(accesses, transfer.from, AccessKind::read, operation.id);
      add_rows(accesses, transfer.to, AccessKind::write, operation.id);
    }
  };
  std::visit(
      Overloaded{
          [&](const Launch&) { accesses = of(operation.id).accesses; },
          [&](const Memset& memset) { add_rows(accesses, memset.to, AccessKind::write, operation.id); },
          add_transfers,
          [](const OneOf<GraphLaunch, HostWrite> auto&) {},
          [](const Bookkeeping auto&) {},
      },
      operation.body);
  return accesses;
}

}  // namespace culprit
