#include "live/second_opinion.h"

#include <algorithm>

#include "base/search.h"
#include "diagnose/describe.h"

namespace culprit {
namespace {

constexpr size_t most_suspects_tried = 5;

// The work that must come late for the suspected order to happen.
const Operation* work_to_delay(const Trace& trace, const Finding& suspect) {
  if (suspect.kind != FindingKind::race && suspect.kind != FindingKind::use_after_free &&
      suspect.kind != FindingKind::host_buffer_race) {
    return nullptr;
  }
  for (const Involved& involved : suspect.operations) {
    if (is_essential(involved.role) && is_work(trace[involved.operation])) return &trace[involved.operation];
  }
  return nullptr;
}

bool absorb(CheckedProcess& process, const LiveResult& live) {
  const Trace& trace = process.model.trace();
  const Finding& failure = live.ledger.entries.front().finding;
  for (Entry& entry : process.ledger.entries) {
    if (!entry.is_finding()) continue;
    Finding& cause = entry.finding;
    for (const Involved& involved : cause.operations) {
      const Operation& operation = trace[involved.operation];
      const SiteKey site = site_key(trace, operation.in_graph ? trace[operation.in_graph] : operation);
      const auto is_same = [&](const Involved& delayed) {
        return site_key(live.trace, live.trace[delayed.operation]) == site;
      };
      if (!is_essential(involved.role) || std::ranges::none_of(failure.operations, is_same)) continue;
      if (!contains(cause.facts, "live", &Fact::label)) {
        cause.facts.push_back({"live", std::format("{} is the one to delay: {}", mention(trace, operation.id),
                                                   first_with(failure.facts, "proof", &Fact::label)->text)});
        cause.facts.push_back({"", failure.command});
      }
      return true;
    }
  }
  return false;
}

}  // namespace

void confirm_suspects(const Trace& trace, Ledger& ledger, const TryDelaying& try_delaying) {
  std::vector<Entry*> unproved;
  for (Entry& entry : ledger.entries) {
    const auto* undecided = entry.as<Undecided>();
    if (undecided != nullptr && undecided->why == Undecided::Why::behind_finding) continue;
    if (entry.as<Proved>() == nullptr && work_to_delay(trace, entry.finding) != nullptr)
      unproved.push_back(&entry);
  }
  // Those that an experiment has refuted come last, since they are the least likely to fail the program.
  std::ranges::stable_partition(unproved, [](const Entry* entry) {
    return entry->as<Refuted>() == nullptr || entry->as<Refuted>()->by != Refuted::By::experiment;
  });
  for (Entry* entry : unproved | std::views::take(most_suspects_tried)) {
    const auto proof = try_delaying(*work_to_delay(trace, entry->finding));
    if (!proof) continue;
    entry->resolution = proof::Observed{};
    entry->finding.reproduced = true;
    entry->finding.facts.push_back({"live", proof->text});
    entry->finding.command = proof->command;
  }
}

SecondOpinion ask_the_live_program(Campaign& campaign, uint64_t first_seed, uint64_t runs,
                                   std::span<const std::unique_ptr<CheckedProcess>> processes) {
  Shaker shaker(campaign);
  SecondOpinion opinion;
  for (const auto& process : processes) {
    const Trace& trace = process->model.trace();
    confirm_suspects(trace, process->ledger,
                     [&](const Operation& work) { return shaker.try_delaying(trace, work); });
  }
  opinion.result = shaker.search(first_seed, runs);
  opinion.absorbed =
      opinion.result.ledger.has_findings() &&
      std::ranges::any_of(processes, [&](const auto& process) { return absorb(*process, opinion.result); });
  return opinion;
}

}  // namespace culprit
