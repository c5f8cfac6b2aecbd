#include "replay/model/exchanged_bytes.h"

#include "base/search.h"

namespace culprit {
namespace {

// By the copy's entry, and the transfer.
using Exchanged = std::map<std::pair<Tick, uint32_t>, BufferSighting>;

Exchanged take_sightings(Trace& trace) {
  Exchanged exchanged;
  for (Operation& operation : trace.operations) {
    std::erase_if(operation.sightings, [&](const BufferSighting& sighting) {
      const Operation* copy = trace.entered_at(sighting.copy);
      if (copy == nullptr || !is_opaque(*copy)) return false;
      const std::vector<Transfer>& transfers = copy->as<Copy>()->transfers;
      if (sighting.transfer >= transfers.size()) return false;
      const Transfer& transfer = transfers[sighting.transfer];
      if (!transfer.from.is_outside() && !transfer.to.is_outside()) return false;
      exchanged.try_emplace({sighting.copy, sighting.transfer}, sighting);
      return true;
    });
  }
  return exchanged;
}

void give_bytes(Operation& operation, const Exchanged& exchanged, const BlobStore& blobs) {
  std::vector<Transfer>& transfers = std::get<Copy>(operation.body).transfers;
  for (uint32_t index = 0; index < transfers.size(); ++index) {
    Transfer& transfer = transfers[index];
    transfer.read_during_call |= transfer.from.is_outside();
    const BufferSighting* seen = value_at(exchanged, {operation.entered, index});
    if (seen == nullptr) continue;
    if (transfer.to.is_outside()) {
      // A blob's name is its hash, so what one GPU received tells what the other sent.
      operation.sightings.push_back({operation.entered, index, Sighting::readback, seen->contents});
    } else if (seen->has_blob() && blobs.size_of(seen->contents) == transfer.to.bytes()) {
      transfer.source = seen->contents;
    }
  }
}

}  // namespace

Trace with_exchanged_bytes(Trace trace) {
  const Exchanged exchanged = take_sightings(trace);
  for (Operation& operation : trace.operations) {
    if (is_opaque(operation)) give_bytes(operation, exchanged, trace.blobs);
  }
  return trace;
}

bool is_unfinished_exchange(const Operation& operation) {
  const auto* copy = operation.as<Copy>();
  for (uint32_t index = 0; copy != nullptr && index < copy->transfers.size(); ++index) {
    const Transfer& transfer = copy->transfers[index];
    const auto is_its = [&](const BufferSighting& seen) {
      return seen.copy == operation.entered && seen.transfer == index;
    };
    if (transfer.from.is_outside() && !transfer.source) return true;
    if (transfer.to.is_outside() && std::ranges::none_of(operation.sightings, is_its)) return true;
  }
  return false;
}

}  // namespace culprit
