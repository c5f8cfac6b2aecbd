#include "replay/engine/experiments/race_search.h"

#include <algorithm>
#include <map>

#include "base/search.h"

namespace culprit {
namespace {

using probe::Lead;
using probe::OutputStep;

// Each costs a run of the launch, and each witness two or more.
constexpr size_t most_conflicts_tried = 48;
constexpr size_t most_witnesses_tried = 16;
// One is enough, since only --strict asks for it.
constexpr size_t most_benign_tried = 8;
// A slow launch gets fewer of each, but no fewer than this.
constexpr size_t fewest_tried = 3;
constexpr uint64_t microseconds_for_each_step = 60'000;
constexpr int runs_in_each_order = 3;
constexpr uint64_t most_fetched_bytes = uint64_t{64} << 20;

}  // namespace

bool RaceSearch::survey(const std::optional<Conflict>& known) {
  const auto started = std::chrono::steady_clock::now();
  lab_.step(OutputStep::save_before);
  warps_.survey_next_launch();
  work_({});
  lab_.wait(std::chrono::nanoseconds::max());
  survey_time_ = std::chrono::steady_clock::now() - started;

  if (known) conflicts_.push_back(*known);
  choose(warps_.surveyed());
  if (!conflicts_.empty()) lab_.step(OutputStep::restore_before);
  return !conflicts_.empty();
}

void RaceSearch::choose(const Survey& survey) {
  microseconds_ = survey.microseconds;
  // One example of every pair of instructions comes before a second of any.
  std::multimap<std::tuple<bool, int, bool>, Conflict> ranked;
  std::map<std::tuple<uint32_t, uint32_t, Severity>, int> examples;
  for (Conflict conflict : survey.conflicts) {
    const Severity severity = manners_.severity_of(conflict);
    if (severity == Severity::on_purpose) continue;
    const int example = examples[{conflict.first.offset, conflict.second.offset, severity}]++;
    conflict.lands_late &= !manners_.awaits_async_copies_by_barrier();
    ranked.emplace(std::tuple(severity == Severity::benign, example, conflict.is_shared), conflict);
  }
  uint64_t cost = 0;
  size_t benign = 0;
  for (const auto& [rank, conflict] : ranked) {
    const bool is_benign = std::get<0>(rank);
    const bool has_room = conflicts_.size() < fewest_tried ||
                          (conflicts_.size() < most_conflicts_tried && cost < microseconds_for_each_step);
    effect_.has_untried_conflicts |= !has_room && !is_benign;
    if (!has_room || (is_benign && ++benign > most_benign_tried)) break;
    // Where the two are ordered, each waits for the other in vain.
    cost += microseconds_ + uint64_t{4} * std::min(conflict.microseconds, probe::longest_gap);
    conflicts_.push_back(conflict);
  }
}

void RaceSearch::queue_held(const Conflict& conflict, Lead lead) {
  lab_.step(OutputStep::restore_before);
  is_holding_ = true;
  warps_.hold_in_next_launch(conflict, lead);
  work_({});
}

std::vector<Conflict> RaceSearch::find_witnesses() {
  std::vector<Conflict> witnesses;
  const auto collect = [&] {
    for (size_t index = 0; const bool met : warps_.meetings()) {
      if (met) witnesses.push_back(conflicts_[index]);
      ++index;
    }
  };
  try {
    for (const Conflict& conflict : conflicts_) queue_held(conflict, Lead::either);
    if (!lab_.wait(time_limit_for(survey_time_))) throw Hung();
  } catch (const std::exception&) {
    collect();
    // The run that went wrong is the latest in which two threads met, if it is any of those.
    if (!witnesses.empty() && manners_.severity_of(witnesses.back()) < Severity::benign)
      effect_.witness = witnesses.back();
    throw;
  }
  is_holding_ = false;
  collect();
  return witnesses;
}

bool RaceSearch::have_all_met() {
  if (!lab_.wait(time_limit_for(survey_time_))) throw Hung();
  is_holding_ = false;
  const bool have_met = !contains(warps_.meetings(), false);
  effect_.has_untried_conflicts |= !have_met;
  return have_met;
}

bool RaceSearch::has_effect(const Conflict& conflict) {
  const auto contested_word = [&] {
    return conflict.is_shared ? std::vector<std::byte>{}
                              : lab_.read({Address{conflict.address}, sizeof(uint32_t)});
  };
  queue_held(conflict, Lead::first);
  lab_.step(OutputStep::keep_plain);
  if (!have_all_met()) return false;
  const std::vector<std::byte> word_in_first_order = contested_word();
  for (int run = 0; run <= runs_in_each_order; ++run) {
    // Most witnesses are harmless, so the first order's noise is sampled only once the second has differed.
    for (int again = 1; run == 1 && again < runs_in_each_order; ++again) {
      queue_held(conflict, Lead::first);
      lab_.step(OutputStep::add_noise);
    }
    queue_held(conflict, Lead::second);
    lab_.step(OutputStep::compare);
    if (!have_all_met()) return false;
    const Comparison comparison = lab_.comparison();
    // A word that many threads update plainly is steady in no order, and nothing else can make it vary.
    if (!comparison.counts.stands_out() && contested_word() == word_in_first_order) return false;
    if (run == runs_in_each_order) keep_both_outputs(comparison);
  }
  return true;
}

void RaceSearch::keep_both_outputs(const Comparison& comparison) {
  std::vector<std::vector<std::byte>> second_order;
  for (uint64_t size = 0; const Range range : comparison.ranges) {
    size += range.size;
    outputs_[0].too_large = size > most_fetched_bytes;
    if (outputs_[0].too_large) return;
    second_order.push_back(lab_.read(range));
  }
  lab_.step(OutputStep::restore_plain);
  for (size_t index = 0; const Range range : comparison.ranges) {
    const std::vector<std::byte> first_order = lab_.read(range);
    outputs_[0].bytes.add_differences(range.begin, second_order[index], first_order);
    outputs_[1].bytes.add_differences(range.begin, first_order, second_order[index++]);
  }
}

std::optional<Reach> RaceSearch::try_conflicts() {
  std::vector<Conflict> witnesses = find_witnesses();
  std::ranges::stable_sort(witnesses, {},
                           [&](const Conflict& witness) { return manners_.severity_of(witness); });
  std::optional<Reach> reach = Reach::same_output;
  const size_t most = std::clamp<size_t>(microseconds_for_each_step / (uint64_t{2} * microseconds_ + 1),
                                         fewest_tried, most_witnesses_tried);
  for (Conflict& witness : std::span(witnesses).first(std::min(witnesses.size(), most))) {
    // The one that goes second must wait until the other has done all that it can.
    witness.microseconds = std::max(witness.microseconds, microseconds_);
    const Severity severity = manners_.severity_of(witness);
    if (severity >= Severity::benign) break;
    effect_.witness = witness;
    if (severity == Severity::narrow_scope) {
      reach = Reach::not_atomic;
    } else if (manners_.shows_order_of_atomics()) {
      reach = Reach::reordered;
    } else if (has_effect(witness)) {
      reach.reset();
    }
    if (reach != Reach::same_output) break;
  }
  effect_.has_untried_conflicts |= reach == Reach::same_output && witnesses.size() > most &&
                                   manners_.severity_of(witnesses[most]) < Severity::benign;
  // With no harm to show, the one that is most surely a race stands for them all.
  const auto is_sure = [&](const Conflict& witness) {
    return manners_.severity_of(witness) != Severity::maybe_on_purpose;
  };
  if (reach == Reach::same_output || reach == Reach::reordered) {
    const Conflict* sure = first_where(witnesses, is_sure);
    effect_.witness = sure != nullptr ? std::optional(*sure) : std::nullopt;
  }
  lab_.step(OutputStep::restore_before);
  return reach;
}

ChangedOutput RaceSearch::changed_output() {
  for (ChangedOutput& output : outputs_) {
    output.bytes.erase_equal(output.bytes.current(lab_));
    if (output.too_large || !output.bytes.empty()) return std::move(output);
  }
  return {};
}

}  // namespace culprit
