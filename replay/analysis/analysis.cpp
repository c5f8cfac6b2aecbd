#include "replay/analysis/analysis.h"

#include "replay/analysis/host_buffers.h"
#include "replay/analysis/lifetimes.h"
#include "replay/analysis/races.h"
#include "replay/analysis/tensors.h"
#include "replay/analysis/wild_pointers.h"

namespace culprit {
namespace {

void lower(OpId& first, OpId other) {
  if (other && (!first || other < first)) first = other;
}

void find_divergence(const Model& model, const Footprints& footprints, const std::vector<bool>& unstable,
                     Analysis& analysis) {
  analysis.unreliable_from = analysis.unexplained_from = analysis.first_unrecorded_read;
  for (size_t index = 0; index < model.readbacks().size(); ++index) {
    const Readback& readback = model.readbacks()[index];
    if (footprints.readbacks[index].value_or(readback.recorded) == readback.recorded) continue;
    const OpId next{readback.proof.value + 1};
    lower(analysis.unreliable_from, next);
    if (analysis.readbacks[index] == Taint{} && (unstable.empty() || !unstable[index]))
      lower(analysis.unexplained_from, next);
  }
}

}  // namespace

bool Analysis::is_on_path(OpId operation) const {
  const auto precedes = [&](OpId limit) { return !limit || operation < limit; };
  return precedes(unreliable_from) || (precedes(unexplained_from) && !varying_launches.contains(operation));
}

Analysis analyze(const Model& model, const Footprints& footprints, const std::vector<bool>& unstable) {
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

  Analysis analysis{.suspects = std::move(suspects).groups(),
                    .first_unrecorded_read = flow.first_unrecorded_read(),
                    .varying_launches = flow.varying_launches()};
  for (const Readback& readback : model.readbacks()) analysis.readbacks.push_back(flow.of_readback(readback));
  find_divergence(model, footprints, unstable, analysis);
  return analysis;
}

}  // namespace culprit
