#include "replay/prove/local_experiments.h"

#include <deque>

#include "base/timings.h"
#include "replay/analysis/freed_blocks.h"
#include "replay/prove/pairs.h"
#include "replay/prove/passes.h"
#include "replay/prove/touched.h"

namespace culprit {
namespace {

using Change = Experiment::Change;

// For all the walks back from races together. Each step takes well under a microsecond.
constexpr uint64_t most_steps_back = 20'000'000;

struct Instance {
  const Suspect* suspect = nullptr;
  size_t group = 0;
  Effect effect{Reach::same_bytes};
  Experiment experiment;
  uint8_t fill = 0;
  bool writes_unowned = false;
};

class LocalSearch {
 public:
  LocalSearch(Investigation& investigation, std::span<const SuspectGroup* const> groups)
      : investigation_(investigation),
        model_(investigation.model()),
        footprints_(investigation.control().measurement().footprints),
        results_(groups.size()) {
    for (size_t group = 0; group < groups.size(); ++group) {
      for (const Suspect& suspect : groups[group]->instances) {
        if (!needs_no_experiment(suspect, results_[group])) instances_.push_back({&suspect, group});
      }
    }
  }

  std::vector<LocalResult> finish() && {
    for (Instance& instance : instances_) plan(instance);
    run(0);
    look_again();
    for (const Instance& instance : instances_) conclude(instance);
    for (LocalResult& result : results_) {
      if (result.open.size() > most_open) result.open.resize(most_open);
    }
    return std::move(results_);
  }

 private:
  bool needs_no_experiment(const Suspect& suspect, LocalResult& result) {
    // A program that faulted may have done so for want of the very order that it seems not to need.
    if (!suspect.other || suspect.is_trespass || model_.recorded_fault()) return false;
    const auto [first, second] = pair_of(suspect);
    if (const Signal signal = investigation_.signal_between(first, second); signal.is_flag) {
      result.refuted = {.by = Refuted::By::flag, .signal = signal.operation};
      return true;
    }
    if (suspect.kind != FindingKind::race || !investigation_.race_on_purpose(first, second)) return false;
    result.refuted = {Refuted::By::on_purpose};
    return true;
  }

  std::vector<Access> accesses_of(OpId id) const {
    return footprints_.accesses_of(model_, model_.trace()[id]);
  }

  Range block_of(const Suspect& suspect) const {
    return model_.trace()[suspect.allocation].as<Alloc>()->range;
  }

  // CUDA's own allocation, also where the suspect is in a block of it.
  OpId allocation_under(const Suspect& suspect) const {
    const Allocation* under =
        model_.memory().allocations().before(suspect.operation).last_at(suspect.first_byte());
    return under != nullptr ? under->made_by : OpId{};
  }

  void add(Instance& instance, Experiment experiment) {
    if (experiment.bytes.empty() && experiment.change != Change::late_source) return;
    experiment.group = instance.group + 1;
    experiments_.push_back(std::move(experiment));
    owners_.push_back(&instance);
  }

  void add_poison(Instance& instance, Change change, const std::vector<Span>& bytes) {
    for (const uint8_t poison : poisons)
      add(instance, {.at = instance.suspect->operation, .change = change, .bytes = bytes, .poison = poison});
  }

  void plan(Instance& instance) {
    const Suspect& suspect = *instance.suspect;
    if (suspect.kind == FindingKind::host_buffer_race) return plan_changed_source(instance);
    if (suspect.kind == FindingKind::uninitialized_read)
      return add_poison(instance, Change::unwritten, suspect.bytes);
    if (suspect.is_trespass) return plan_trespass(instance);
    model_.trace()[suspect.other].is<Alloc, Free>() ? plan_use_out_of_lifetime(instance)
                                                    : plan_race(instance);
  }

  void plan_trespass(Instance& instance) {
    const Suspect& suspect = *instance.suspect;
    instance.writes_unowned = writes(suspect.access);
    if (reads(suspect.access)) add_poison(instance, Change::freed, suspect.bytes);
    add(instance, {suspect.victim, Change::undone_writes, suspect.operation, suspect.spoilt_bytes});
  }

  void plan_changed_source(Instance& instance) {
    const OpId copy = instance.suspect->operation;
    add(instance, {copy, Change::late_source});
    // A source on the heap has as a rule been freed, and what its next owner happened to write is only luck.
    const auto is_pageable = [](const Transfer& transfer) { return transfer.from.space == Space::pageable; };
    const auto* body = model_.trace()[copy].as<Copy>();
    if (body != nullptr && std::ranges::all_of(body->transfers, is_pageable))
      add_poison(instance, Change::late_source, {});
  }

  void plan_use_out_of_lifetime(Instance& instance) {
    const Range block = block_of(*instance.suspect);
    std::vector<Span> read;
    for (const auto& [span, kind] : accesses_of(instance.suspect->operation)) {
      const auto inside = intersection(span, {block});
      if (inside && reads(kind)) read.push_back(*inside);
      instance.writes_unowned |= inside && writes(kind) && !is_assumed(kind);
    }
    add_poison(instance, Change::freed, read);
  }

  void plan_race(Instance& instance, bool only_earlier_bytes = false) {
    const auto [first, second] = pair_of(*instance.suspect);
    Experiment overtakes{second, Change::earlier_bytes, first};
    Experiment is_overtaken{first, Change::later_bytes, second};
    Experiment loses{second, Change::other_write, first};
    const auto contest = [&](const Span& bytes, AccessKind later, AccessKind earlier) {
      if (!conflict(earlier, later)) return;
      if (writes(earlier) && reads(later)) overtakes.bytes.push_back(bytes);
      if (reads(earlier) && writes(later)) is_overtaken.bytes.push_back(bytes);
      if (writes(earlier) && writes(later)) loses.bytes.push_back(bytes);
    };
    if (const Suspect& race = *instance.suspect; race.is_before_wait) {
      // What else the two share is ordered by the wait.
      for (const Span& bytes : race.bytes) contest(bytes, race.access, race.other_access);
    } else {
      Touched(accesses_of(second)).for_each_shared(accesses_of(first), contest);
    }
    add(instance, std::move(overtakes));
    if (only_earlier_bytes) return;
    add(instance, std::move(is_overtaken));
    add(instance, std::move(loses));
  }

  // A checkpoint puts the recording's bytes also where nothing has written yet.
  bool is_poison_wiped_out(const Suspect& suspect) const {
    const auto checkpoint = model_.checkpoints().upper_bound(allocation_under(suspect));
    return investigation_.control().plan().memory.restore_checkpoints &&
           checkpoint != model_.checkpoints().end() && *checkpoint < suspect.operation;
  }

  void run(uint8_t fill) {
    if (experiments_.empty()) return;
    investigation_.bench().progress(std::format("running {} experiments", experiments_.size()));
    const std::vector<Effect> effects = run_experiments(investigation_, experiments_, fill);
    for (size_t index = 0; index < effects.size(); ++index) {
      Instance& instance = *owners_[index];
      Effect effect = effects[index];
      if (fill != 0 && effect.reach == Reach::same_bytes && is_poison_wiped_out(*instance.suspect))
        effect.reach = Reach::not_run;
      if (effect.reach < instance.effect.reach) continue;
      instance.effect = effect;
      instance.experiment = std::move(experiments_[index]);
      instance.fill = fill;
    }
    experiments_.clear();
    owners_.clear();
  }

  // Two things can make a suspect look harmless that is not. Reading too early changes nothing where the
  // write is of zeros and the replay's own zeros were there, so this pass fills with poison. And the analysis
  // names only a stream's last access to each byte, which may repeat what an earlier one wrote, or ignore
  // what that one used.
  void look_again() {
    std::set<size_t> open_groups;
    for (const Instance& instance : instances_) {
      if (!is_harmless(instance.effect.reach)) open_groups.insert(instance.group);
    }
    for (size_t index = 0, direct = instances_.size(); index < direct; ++index) {
      Instance& instance = instances_[index];
      const Suspect& suspect = *instance.suspect;
      const bool is_race = suspect.kind == FindingKind::race && is_work(model_.trace()[suspect.other]);
      const bool is_early_free = suspect.kind == FindingKind::use_after_free && !suspect.is_trespass &&
                                 model_.trace()[suspect.other].is<Free>();
      if (!(is_race || is_early_free) || open_groups.contains(instance.group)) continue;
      if (is_race) plan_race(instance, true);
      for (Suspect& earlier : earlier_accesses(instance)) {
        if (needs_no_experiment(earlier, results_[instance.group])) continue;
        plan(instances_.emplace_back(
            Instance{&earlier_suspects_.emplace_back(std::move(earlier)), instance.group}));
      }
    }
    run(poisons[0]);
  }

  // The same suspect, with work that precedes its first operation in that stream: the earliest from each call
  // site, which has the most of the stream's changes after it.
  std::vector<Suspect> earlier_accesses(Instance& instance) {
    const Suspect& suspect = *instance.suspect;
    const auto [first, second] = pair_of(suspect);
    const bool is_race = suspect.kind == FindingKind::race;
    const Touched touched(is_race ? accesses_of(second)
                                  : std::vector<Access>{{{block_of(suspect)}, AccessKind::write}});
    const Precedence& precedence = model_.precedence();
    std::map<Site, Suspect> by_site;
    // Before the allocation, the same addresses were other memory.
    const OpId allocated = allocation_under(suspect);
    // A pool's query may have ordered what the block's earlier owners did, but not what this one does.
    const auto is_ordered = [&](OpId id) {
      const bool has_same_owner = is_race && !suspect.release && id > suspect.allocation;
      return (has_same_owner ? model_.guarantees() : precedence).ordered(id, second);
    };
    for (OpId id = precedence.previous(first); id > allocated && !is_ordered(id);
         id = precedence.previous(id)) {
      if (++steps_back_ > most_steps_back) {
        instance.effect = {Reach::too_large, suspect.operation};
        break;
      }
      std::optional<Suspect> earlier;
      touched.for_each_shared(accesses_of(id), [&](const Span& bytes, AccessKind later, AccessKind kind) {
        if (earlier || !conflict(kind, later)) return;
        earlier = is_race ? Suspect{suspect.kind, second, later, id, kind, suspect.allocation, {bytes}}
                          : Suspect{suspect.kind, id, kind, second, later, suspect.allocation, {bytes}};
      });
      if (earlier && is_race) earlier = with_owners(model_.memory(), std::move(*earlier));
      if (earlier) by_site.insert_or_assign(site_of(model_.trace()[id]), std::move(*earlier));
    }
    const auto found = std::views::values(by_site);
    return {found.begin(), found.end()};
  }

  void conclude(const Instance& instance) {
    LocalResult& result = results_[instance.group];
    const Reach reach = instance.effect.reach;
    if (is_harmless(reach) && !instance.writes_unowned) {
      const bool tells_more = result.refuted.by != Refuted::By::experiment ||
                              !is_harmless(result.refuted.effect.reach) ||
                              reach > result.refuted.effect.reach;
      if (tells_more) result.refuted = {Refuted::By::experiment, instance.effect};
      return;
    }
    const auto place =
        std::ranges::find_if(result.open, [&](const Tried& other) { return other.effect.reach < reach; });
    if (place - result.open.begin() >= static_cast<ptrdiff_t>(most_open)) return;
    result.open.insert(place, {*instance.suspect, instance.effect, instance.experiment, instance.fill,
                               instance.writes_unowned});
  }

  Investigation& investigation_;
  const Model& model_;
  const Footprints& footprints_;
  std::vector<LocalResult> results_;
  // Deques, because others point into them as they grow.
  std::deque<Instance> instances_;
  std::deque<Suspect> earlier_suspects_;
  // Those of the next pass.
  std::vector<Experiment> experiments_;
  std::vector<Instance*> owners_;
  uint64_t steps_back_ = 0;
};

}  // namespace

std::vector<LocalResult> try_locally(Investigation& investigation,
                                     std::span<const SuspectGroup* const> groups) {
  const Phase phase("local experiments");
  return LocalSearch(investigation, groups).finish();
}

}  // namespace culprit
