#include "base/timings.h"
#include "replay/prove/findings.h"
#include "replay/prove/first_shapes.h"
#include "replay/prove/passes.h"
#include "replay/prove/provers.h"
#include "replay/prove/racecheck.h"

namespace culprit {
namespace {

// At each call site: the first launch of each of its first few shapes, for which this gives true, and its
// last launch.
std::map<OpId, bool> launches_to_jitter(const Model& model, std::span<const OpId> with_shared_memory) {
  std::map<OpId, bool> chosen;
  std::map<Site, OpId> last;
  std::map<Site, FirstShapes> shapes;
  for (const OpId id : with_shared_memory) {
    const Site site = site_of(model.trace()[id]);
    const Launch& launch = *model.trace()[id].as<Launch>();
    last[site] = id;
    if (shapes[site].take(launch)) chosen[id] = true;
  }
  for (const auto& [site, id] : last) chosen.try_emplace(id, false);
  return chosen;
}

// The launches of one kernel whose output changed under jitter, or for which that could not be told.
struct Changed {
  std::vector<OpId> launches;
  // The first that got furthest.
  OpId telling;
  Effect effect{Reach::same_bytes};
  // racecheck is slow, so it does not go on to a launch that only repeats a shape.
  OpId last_to_racecheck;

  void add(OpId launch, const Effect& own, bool is_new_shape) {
    if (is_harmless(own.reach)) return;
    launches.push_back(launch);
    const bool tells_more = own.reach > effect.reach;
    if (is_new_shape || tells_more) last_to_racecheck = launch;
    if (!tells_more) return;
    telling = launch;
    effect = own;
  }
};

class Examination {
 public:
  Examination(Investigation& investigation, const Changed& changed, const Hazards& hazards)
      : investigation_(investigation),
        suspect_{.kind = FindingKind::kernel_race,
                 .operation = changed.telling,
                 .hazards = hazards.value_or(Hazards::value_type{})},
        count_(static_cast<uint64_t>(
            std::ranges::count(investigation.model().operations(),
                               site_of(investigation.model().trace()[changed.telling]), site_of))),
        launches_(changed.launches),
        experiment_{changed.telling, Experiment::Change::jitter},
        effect_(changed.effect),
        was_racechecked_(hazards.has_value()) {}

  void run() {
    const bool has_errors = !suspect_.hazards.empty();
    if (was_racechecked_ && !has_errors && effect_.reach != Reach::fault) {
      // Unless atomics or chance account for the change, the kernel shares memory in a way that racecheck
      // does not follow, or reads a clock.
      const bool has_changed =
          effect_.nanoseconds != 0 && effect_.reach != Reach::reordered && !effect_.varies_without_jitter;
      if (has_changed || effect_.reach == Reach::timed_out) leave(Undecided::Why::racecheck_silent);
    } else if (effect_.reach == Reach::reordered) {
      has_errors ? jitter_at_errors() : leave(Undecided::Why::no_racecheck);
    } else if (!prove_by_replay(Trust::deterministic) &&
               !((has_errors || effect_.reach == Reach::fault) && prove_by_experiment())) {
      leave(was_racechecked_ ? Undecided::Why::experiment : Undecided::Why::no_racecheck);
    }
  }

 private:
  // Atomics may rightly give another result under any jitter, so it goes only where racecheck points.
  void jitter_at_errors() {
    std::ranges::transform(suspect_.hazards, std::back_inserter(experiment_.offsets),
                           &RacecheckAccess::offset);
    std::vector experiments(launches_.size(), experiment_);
    for (size_t index = 0; Experiment& experiment : experiments) experiment.at = launches_[index++];
    const std::vector<Effect> effects = run_experiments(investigation_, experiments);
    const auto furthest = std::ranges::max_element(effects, {}, &Effect::reach);
    effect_ = *furthest;
    suspect_.operation = launches_[static_cast<size_t>(furthest - effects.begin())];
    if (is_harmless(effect_.reach)) {
      investigation_.leave(suspect_, count_, Refuted{Refuted::By::experiment, effect_});
    } else if (!prove_by_replay(Trust::agreed)) {
      leave(Undecided::Why::experiment);
    }
  }

  bool prove_by_replay(Trust trust) {
    for (const Sleep& sleep : sleeps_at(experiment_.offsets)) {
      Plan plan = investigation_.base();
      plan.seed = sleep.seed;
      plan.changes.jitter = {{suspect_.operation}, sleep.nanoseconds, experiment_.offsets};
      investigation_.bench().progress(
          std::format("jittering warps by up to {} us", sleep.nanoseconds / 1000));
      if (const auto proof = investigation_.prove(plan, trust); proof && !proof->mends) {
        investigation_.add(entry(), *proof, proof::Jitter{sleep.nanoseconds, proof->symptom});
        return true;
      }
    }
    return false;
  }

  // A kernel's output is its result, whether or not anything in the trace reads it.
  bool prove_by_experiment() {
    return effect_.reach >= Reach::never_read &&
           prove_locally(investigation_, entry(), experiment_, 0, Reach::never_read);
  }

  Entry entry() const { return entry_for(investigation_.model().trace(), suspect_, count_); }
  void leave(Undecided::Why why) { investigation_.leave(suspect_, count_, Undecided{why, effect_}); }

  Investigation& investigation_;
  Suspect suspect_;
  uint64_t count_;
  std::span<const OpId> launches_;
  Experiment experiment_;
  Effect effect_;
  bool was_racechecked_;
};

}  // namespace

void find_kernel_races(Investigation& investigation, const std::function<bool(OpId)>& in_scope) {
  const std::set<KernelId> guilty = find_thread_races(investigation, in_scope);
  const Phase phase("jitter");
  const Model& model = investigation.model();
  const Footprints& footprints = investigation.control().measurement().footprints;
  std::vector<OpId> with_shared_memory;
  for (const Operation& operation : model.operations()) {
    if (footprints.of(operation.id).uses_shared_memory && in_scope(operation.id) &&
        !guilty.contains(site_of(operation).kernel))
      with_shared_memory.push_back(operation.id);
  }
  std::vector<Experiment> experiments;
  const std::map<OpId, bool> chosen = launches_to_jitter(model, with_shared_memory);
  experiments.reserve(chosen.size());
  for (const OpId launch : std::views::keys(chosen)) {
    experiments.push_back({.at = launch,
                           .change = Experiment::Change::jitter,
                           .group = site_of(model.trace()[launch]).kernel.value});
  }
  std::vector<BlindSpot>& blind_spots = investigation.ledger().coverage->blind_spots;
  if (const size_t rest = with_shared_memory.size() - experiments.size(); rest != 0) {
    blind_spots.push_back({BlindSpot::Kind::launches_not_jittered, rest});
  }

  investigation.bench().progress(std::format("jittering the warps of {} launches", experiments.size()));
  const std::vector<Effect> effects = run_experiments(investigation, experiments);
  std::map<uint64_t, Changed> kernels;
  for (size_t index = 0; const Experiment& experiment : experiments) {
    kernels[experiment.group].add(experiment.at, effects[index++], chosen.at(experiment.at));
  }
  std::erase_if(kernels, [](const auto& kernel) { return kernel.second.launches.empty(); });
  const auto lasts = kernels | std::views::values | std::views::transform(&Changed::last_to_racecheck);
  const std::vector<Hazards> hazards = racecheck(investigation, std::vector(lasts.begin(), lasts.end()));
  for (size_t index = 0; const Changed& changed : std::views::values(kernels))
    Examination(investigation, changed, hazards[index++]).run();
}

}  // namespace culprit
