#include "verdict/baseline.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <utility>

#include "base/search.h"

namespace culprit {
namespace {

// The occurrences of one process.
class Tally {
 public:
  Tally(const Trace& trace, const Matchers& matchers)
      : trace_(trace), matchers_(matchers), runs_(test_runs(trace, [](const Operation&) { return true; })) {}

  // Counts it for its own tests and for those in which it may recur, and gives their occurrences.
  std::vector<const Occurrence*> add(const Finding& finding, bool is_proved) {
    const std::string id = matchers_.id_of(finding);
    const std::vector<std::string> tests = tests_of(trace_, finding);
    std::vector<const Occurrence*> counted;
    for (const TestRun& run : runs_) {
      if (!run.is_among(tests) && !may_recur_at(trace_, finding, run.sites)) continue;
      const Occurrence first{id, run.name, std::format("{:016x}", run.work)};
      Occurrence& occurrence = occurrences_.try_emplace({id, run.name}, first).first->second;
      ++(is_proved ? occurrence.proved : occurrence.undecided);
      counted.push_back(&occurrence);
    }
    return counted;
  }

  std::span<const TestRun> runs() const { return runs_; }
  std::vector<Occurrence> all() const {
    const auto values = std::views::values(occurrences_);
    return {values.begin(), values.end()};
  }

 private:
  const Trace& trace_;
  const Matchers& matchers_;
  std::vector<TestRun> runs_;
  std::map<std::pair<std::string, std::string>, Occurrence> occurrences_;
};

}  // namespace

std::vector<Occurrence> occurrences_in(const Trace& trace, const Matchers& matchers,
                                       std::span<const Finding> proved, std::span<const Finding> undecided) {
  if (proved.empty() && undecided.empty()) return {};
  Tally tally(trace, matchers);
  for (const Finding& finding : proved) tally.add(finding, true);
  for (const Finding& finding : undecided) tally.add(finding, false);
  return tally.all();
}

ReportBaseline::ReportBaseline(std::set<std::string> proved, std::set<std::string> undecided,
                               std::span<const Occurrence> occurrences)
    : proved_(std::move(proved)), undecided_(std::move(undecided)), gone_(proved_) {
  for (const Occurrence& occurrence : occurrences) known_by_id_[occurrence.id].push_back({occurrence});
}

bool ReportBaseline::allows(const Occurrence& now, bool is_proved, std::span<const TestRun> runs) {
  std::vector<Known>* const same_id = value_at(known_by_id_, now.id);
  if (same_id == nullptr) return true;
  const auto has_the_name = [&](const Known& known) { return known.earlier.test == now.test; };
  const bool is_new_name = std::ranges::none_of(*same_id, has_the_name);
  const auto was_renamed = [&](const Known& known) {
    return allows_renames_ && known.earlier.work == now.work &&
           !contains(runs, known.earlier.test, &TestRun::name);
  };
  // A test has one of these for each process that it ran in, and any of them will do.
  Known* const match = first_where(*same_id, [&](const Known& known) {
    const Occurrence& earlier = known.earlier;
    return known.taken_by.value_or(now.test) == now.test &&
           (is_new_name ? was_renamed(known) : has_the_name(known)) &&
           (is_proved ? now.proved <= earlier.proved
                      : now.proved + now.undecided <= earlier.proved + earlier.undecided);
  });
  if (match == nullptr) return false;
  // One earlier test stands for one test of today, so that a copy does not pass for a renamed one.
  for (Known& known : *same_id) {
    if (known.earlier.test == match->earlier.test) known.taken_by = now.test;
  }
  return true;
}

void ReportBaseline::apply(const Trace& trace, const Matchers& matchers, Ledger& ledger) {
  if (proved_.empty() && undecided_.empty()) return;
  Tally tally(trace, matchers);
  std::vector<std::pair<Entry*, std::vector<const Occurrence*>>> with_known_id;
  for (Entry& entry : ledger.entries) {
    if (entry.as<Refuted>() != nullptr) continue;
    const std::string id = matchers.id_of(entry.finding);
    gone_.erase(id);
    const bool is_proved = is_proved_in_any_test(entry);
    if (proved_.contains(id) || (!is_proved && undecided_.contains(id)))
      with_known_id.emplace_back(&entry, tally.add(entry.finding, is_proved));
  }
  for (const auto& [entry, occurrences] : with_known_id) {
    const bool is_proved = is_proved_in_any_test(*entry);
    entry->suppressed |= std::ranges::all_of(
        occurrences, [&](const Occurrence* now) { return allows(*now, is_proved, tally.runs()); });
  }
}

}  // namespace culprit
