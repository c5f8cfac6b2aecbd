#include "replay/analysis/analysis.h"

#include "replay/analysis/host_buffers.h"
#include "replay/analysis/lifetimes.h"
#include "replay/analysis/races.h"
#include "replay/analysis/tensors.h"
#include "replay/analysis/wild_pointers.h"

namespace culprit {
namespace {

OpId first_after_divergence(const Model& model, const Footprints& footprints) {
  OpId first;
  for (size_t index = 0; const Readback& readback : model.readbacks()) {
    const auto& measured = footprints.readbacks[index++];
    const OpId next{readback.proof.value + 1};
    if (measured && *measured != readback.recorded && (!first || next < first)) first = next;
  }
  return first;
}

}  // namespace

Analysis analyze(const Model& model, const Footprints& footprints) {
  SuspectList suspects(model.trace());
  AllocationMap memory;
  RaceFinder races(model);
  LifetimeFinder lifetimes(model, memory, suspects);
  FreedTensorFinder tensors(memory, suspects);
  DataFlow flow(model, footprints, memory, suspects);

  for (const Operation& operation : model.operations().first(footprints.last_measured.value)) {
    if (!model.runs(operation.id)) continue;
    const std::vector<Access> accesses = footprints.accesses_of(model, operation);
    if (const auto* alloc = operation.as<Alloc>()) races.forget(alloc->range);
    for (Suspect& race : accesses.empty() ? std::vector<Suspect>{} : races.add(operation, accesses)) {
      if (const Allocation* allocation = memory.last_at(race.first_byte())) {
        race.allocation = allocation->made_by;
      }
      suspects.add(std::move(race));
    }
    lifetimes.add(operation, accesses);
    tensors.add(operation, accesses);
    flow.add(operation);
    if (operation.id == footprints.faulted && operation.is<Launch>() && !footprints.foreign.empty()) {
      suspects.add(classify_foreign(model, memory, operation.id, footprints.foreign));
    }
    memory.apply(operation);
  }
  find_changed_sources(model, footprints, suspects);

  Analysis analysis{std::move(suspects).groups(),
                    {},
                    flow.first_unrecorded_read(),
                    first_after_divergence(model, footprints)};
  for (const Readback& readback : model.readbacks()) analysis.readbacks.push_back(flow.of_readback(readback));
  if (const OpId read = analysis.first_unrecorded_read;
      read && (!analysis.unreliable_from || read < analysis.unreliable_from)) {
    analysis.unreliable_from = read;
  }
  return analysis;
}

}  // namespace culprit
