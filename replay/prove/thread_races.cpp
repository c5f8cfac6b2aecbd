#include "base/timings.h"
#include "diagnose/kernel_lines.h"
#include "replay/model/kernel_code.h"
#include "replay/prove/findings.h"
#include "replay/prove/first_shapes.h"
#include "replay/prove/passes.h"
#include "replay/prove/provers.h"

namespace culprit {
namespace {

// For each kernel: the first launch of each of its first few shapes. Gives how many others there are.
uint64_t choose_launches(const Model& model, const Footprints& footprints,
                         const std::function<bool(OpId)>& in_scope, std::vector<Experiment>& chosen) {
  std::map<KernelId, FirstShapes> shapes;
  uint64_t others = 0;
  for (const Operation& operation : model.operations()) {
    const auto* launch = operation.as<Launch>();
    if (launch == nullptr || !model.runs(operation.id) || !footprints.has(operation.id) ||
        !in_scope(operation.id))
      continue;
    if (shapes[launch->kernel].take(*launch)) {
      chosen.push_back(
          {.at = operation.id, .change = Experiment::Change::thread_order, .group = launch->kernel.value});
    } else {
      ++others;
    }
  }
  return others;
}

// The search names an instruction by its offset into the kernel's own section.
std::set<KernelId> kernels_calling_other_sections(const Model& model) {
  std::set<KernelId> kernels;
  for (const auto& [kernel, functions] : code_of_launched_kernels(model)) {
    for (const CubinFunction& function : functions) {
      if (!function.code.empty() && function.code.data() != functions.front().code.data())
        kernels.insert(kernel);
    }
  }
  return kernels;
}

Dimensions coordinates(uint32_t number, const Dimensions& size) {
  return {number % size[0], number / size[0] % size[1], number / size[0] / size[1]};
}

Entry entry_with_witness(const Model& model, KernelLines& lines, OpId id, const Conflict& witness) {
  const Trace& trace = model.trace();
  const Launch& launch = *trace[id].as<Launch>();
  const Kernel& kernel = trace.kernels.at(launch.kernel);
  Suspect suspect{.kind = FindingKind::kernel_race, .operation = id, .witness = witness};
  if (!witness.is_shared) {
    suspect.bytes = {{{Address{witness.address}, sizeof(uint32_t)}}};
    if (const Allocation* owner = model.memory().owner_before(id, Address{witness.address}))
      suspect.allocation = owner->made_by;
  }
  const auto count = std::ranges::count(model.operations(), site_of(trace[id]), site_of);
  Entry entry = entry_for(trace, suspect, static_cast<uint64_t>(count));
  for (const Party& party : {witness.first, witness.second}) {
    const SourceLine line = lines.line(kernel.code, kernel.name, party.offset).value_or(SourceLine{});
    entry.finding.instructions.push_back({id, static_cast<AccessKind>(party.kind), kernel.name, party.offset,
                                          line.file, line.line, coordinates(party.block, launch.grid),
                                          coordinates(party.thread, launch.block)});
  }
  return entry;
}

}  // namespace

std::set<KernelId> find_thread_races(Investigation& investigation,
                                     const std::function<bool(OpId)>& in_scope) {
  const Phase phase("racing threads");
  const Model& model = investigation.model();
  std::vector<Experiment> experiments;
  uint64_t not_searched =
      choose_launches(model, investigation.control().measurement().footprints, in_scope, experiments);
  // A kernel that leaves its memory runs into other threads', which is the same bug.
  for (const Finding& finding : investigation.ledger().findings()) {
    if (finding.kind != FindingKind::out_of_bounds) continue;
    const KernelId strays = site_of(model.trace()[with_role(finding, Role::access)]).kernel;
    not_searched += std::erase_if(
        experiments, [&](const Experiment& experiment) { return experiment.group == strays.value; });
  }
  investigation.bench().progress(std::format("racing the threads of {} launches", experiments.size()));
  const std::vector<Effect> effects = run_experiments(investigation, experiments);

  // For each kernel, the launch that got furthest.
  std::map<KernelId, size_t> telling;
  const std::set<KernelId> partly_hidden = kernels_calling_other_sections(model);
  for (size_t index = 0; index < effects.size(); ++index) {
    const Effect& effect = effects[index];
    const KernelId kernel = model.trace()[experiments[index].at].as<Launch>()->kernel;
    const bool tells = effect.witness || is_harmful(effect.reach) || effect.reach == Reach::timed_out;
    const bool ran = tells || is_harmless(effect.reach) || effect.reach == Reach::reordered;
    if (!ran || effect.has_untried_conflicts || partly_hidden.contains(kernel)) ++not_searched;
    if (!tells) continue;
    size_t& best = telling.try_emplace(kernel, index).first->second;
    if (effect.reach > effects[best].reach) best = index;
  }

  KernelLines lines(model.trace());
  std::set<KernelId> guilty;
  uint64_t behind_atomics = 0;
  for (const auto [kernel, index] : telling) {
    const Effect& effect = effects[index];
    Experiment& experiment = experiments[index];
    experiment.conflict = effect.witness;
    Entry entry =
        effect.witness
            ? entry_with_witness(model, lines, experiment.at, *effect.witness)
            : entry_for(model.trace(), {.kind = FindingKind::kernel_race, .operation = experiment.at}, 1);
    behind_atomics += effect.reach == Reach::reordered ? 1 : 0;
    // A kernel's output is its result, whether or not anything in the trace reads it.
    if (is_harmless(effect.reach) || effect.reach == Reach::reordered) {
      entry.resolution = Refuted{Refuted::By::experiment, effect};
    } else if (!effect.witness || effect.reach < Reach::never_read) {
      entry.resolution = Undecided{Undecided::Why::experiment, effect};
    } else if (prove_locally(investigation, entry, experiment, 0, Reach::never_read)) {
      guilty.insert(kernel);
      continue;
    } else {
      entry.resolution = Undecided{Undecided::Why::sometimes, effect};
    }
    investigation.ledger().entries.push_back(std::move(entry));
  }
  std::vector<BlindSpot>& blind_spots = investigation.ledger().coverage->blind_spots;
  if (not_searched != 0) blind_spots.push_back({BlindSpot::Kind::global_memory_races, not_searched});
  if (behind_atomics != 0) blind_spots.push_back({BlindSpot::Kind::races_among_atomics, behind_atomics});
  return guilty;
}

}  // namespace culprit
