#include "replay/engine/experiments/trials.h"

#include <utility>

namespace culprit {
namespace {

// Once so many instances have stayed undecided, more would cost time and hardly tell more.
constexpr int most_undecided = 8;
constexpr uint64_t most_host_memory = uint64_t{8} << 30;

bool has_ended(const Trial* trial) { return trial->stage == Trial::Stage::ended; }

}  // namespace

Trials::Trials(std::span<const Experiment> experiments, const Precedence& precedence)
    : precedence_(precedence), trials_(experiments.size()) {
  for (size_t index = 0; Trial& trial : trials_) {
    const Experiment& experiment = experiments[index++];
    trial.experiment = &experiment;
    by_start_.emplace(experiment.at, &trial);
    if (experiment.takes_bytes()) by_other_.emplace(experiment.other, &trial);
    if (experiment.group != 0) by_group_.emplace(experiment.group, &trial);
  }
}

std::vector<Trial*> Trials::still_wanted(const std::multimap<OpId, Trial*>& trials, OpId operation) {
  std::vector<Trial*> wanted;
  for (auto [entry, end] = trials.equal_range(operation); entry != end; ++entry) {
    if (entry->second->stage == Trial::Stage::waiting) wanted.push_back(entry->second);
  }
  return wanted;
}

bool Trials::charge(Trial& trial, uint64_t bytes, OpId at) {
  if (charged_ + bytes > most_host_memory) end(trial, Reach::too_large, at);
  if (has_ended(&trial)) return false;
  charged_ += bytes;
  trial.charged += bytes;
  return true;
}

void Trials::index(Trial& trial, const Delta& added) {
  for (const Range range : added.ranges()) {
    const Range pages = rounded_out(range, gpu_page_size);
    for (Address page = pages.begin; page < pages.end(); page = page + gpu_page_size)
      by_page_[page].insert(&trial);
  }
}

std::set<Trial*> Trials::near(std::span<const Access> accesses) {
  std::set<Trial*> found;
  Range last;
  for (const Access& access : accesses) {
    const Range pages = rounded_out(access.span.range, gpu_page_size);
    if (std::exchange(last, pages) == pages) continue;
    for (auto entry = by_page_.lower_bound(pages.begin);
         entry != by_page_.end() && entry->first < pages.end();) {
      std::erase_if(entry->second, has_ended);
      found.insert(entry->second.begin(), entry->second.end());
      entry = entry->second.empty() ? by_page_.erase(entry) : std::next(entry);
    }
  }
  return found;
}

void Trials::drop(Trial& trial) {
  if (std::exchange(trial.stage, Trial::Stage::ended) != Trial::Stage::ended) ++ended_;
  trial.delta = trial.unread = {};
  charged_ -= std::exchange(trial.charged, 0);
}

// One missing wait races with every later reader. Those cost time, and give a changed input to ever more
// kernels that may hang on it.
void Trials::drop_races_with_the_same_fix(const Experiment& harmful) {
  const auto is_race = [](const Experiment& experiment) {
    return experiment.change <= Experiment::Change::other_write && experiment.group != 0;
  };
  if (!is_race(harmful)) return;
  const auto leads_to = [&](OpId one, OpId other) { return one == other || precedence_.ordered(one, other); };
  const auto [first, second] = std::minmax(harmful.at, harmful.other);
  for (Trial& trial : trials_) {
    const Experiment& experiment = *trial.experiment;
    const auto [own_first, own_second] = std::minmax(experiment.at, experiment.other);
    if (!has_ended(&trial) && is_race(experiment) && leads_to(own_first, first) &&
        leads_to(second, own_second))
      drop(trial);
  }
}

// A change that has got this far is as a rule harmful, and then ends its group. Following the group's others
// beside it would multiply the cost.
bool Trials::makes_way(Trial& trial) {
  constexpr uint64_t far = 2;
  const Experiment& experiment = *trial.experiment;
  if (trial.hops < far || experiment.group == 0 || !experiment.takes_bytes()) return false;
  Trial*& leader = leaders_[experiment.group];
  if (leader == nullptr || has_ended(leader)) leader = &trial;
  if (leader == &trial) return false;
  drop(trial);
  trial.effect.reach = Reach::deferred;
  return true;
}

void Trials::end(Trial& trial, Reach reach, OpId at) {
  if (has_ended(&trial)) return;
  if (trial.noise_from && !is_harmless(reach) && reach != Reach::timed_out) {
    reach = Reach::noise;
    at = trial.noise_from;
  }
  drop(trial);
  has_refuted_ |= is_harmless(reach);
  trial.effect.reach = reach;
  trial.effect.at = at;

  if (is_harmful(reach)) drop_races_with_the_same_fix(*trial.experiment);
  const uint64_t group = trial.experiment->group;
  if (is_harmless(reach) || (!is_harmful(reach) && ++open_questions_[group] != most_undecided)) return;
  for (auto [entry, end] = by_group_.equal_range(group); entry != end; ++entry) {
    Trial& other = *entry->second;
    if (is_harmful(reach) || other.stage == Trial::Stage::waiting) drop(other);
  }
}

void Trials::end_quietly(Trial& trial, OpId at) {
  if (trial.lost_in_noise) return end(trial, Reach::noise, at);
  if (trial.effect.bytes == 0) return end(trial, Reach::same_output, at);
  // Padding and null rows are computed on all the time, so unwritten bytes count only if they arrive
  // somewhere.
  if (trial.experiment->change == Experiment::Change::unwritten) return end(trial, Reach::unused, at);
  if (trial.left_unread || !trial.unread.empty()) return end(trial, Reach::never_read, at);
  end(trial, trial.was_read ? Reach::unused : Reach::overwritten, at);
}

}  // namespace culprit
