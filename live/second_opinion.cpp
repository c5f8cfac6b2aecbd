#include "live/second_opinion.h"

#include <algorithm>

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
  const Finding& failure = live.report.findings.front();
  for (Finding& cause : process.report.findings) {
    for (const Involved& involved : cause.operations) {
      const Operation& operation = trace[involved.operation];
      const SiteKey site = site_key(trace, operation.in_graph ? trace[operation.in_graph] : operation);
      const auto is_same = [&](const Involved& delayed) {
        return site_key(live.trace, live.trace[delayed.operation]) == site;
      };
      if (!is_essential(involved.role) || std::ranges::none_of(failure.operations, is_same)) continue;
      if (std::ranges::find(cause.facts, "live", &Fact::label) == cause.facts.end()) {
        cause.facts.push_back(
            {"live", std::format("{} is the one to delay: {}", mention(trace, operation.id),
                                 std::ranges::find(failure.facts, "proof", &Fact::label)->text)});
        cause.facts.push_back({"", failure.command});
      }
      return true;
    }
  }
  return false;
}

}  // namespace

void confirm_suspects(const Trace& trace, Report& report, const TryDelaying& try_delaying) {
  size_t tried = 0;
  const auto confirm = [&](const Finding& suspect) {
    const Operation* work = work_to_delay(trace, suspect);
    const auto proof = work != nullptr && ++tried <= most_suspects_tried ? try_delaying(*work) : std::nullopt;
    if (!proof) return false;
    Finding& finding = report.findings.emplace_back(suspect);
    finding.reproduced = true;
    finding.facts.push_back({"live", proof->text});
    finding.command = proof->command;
    return true;
  };
  // These come first, because the replays gave some reason to doubt them.
  std::erase_if(report.set_aside, [&](const SetAside& aside) {
    if (!confirm(aside.suspect)) return false;
    std::erase(report.doubts, aside.why);
    std::erase(report.notes, aside.why);
    return true;
  });
  std::erase_if(report.unproved, confirm);
  sort_by_severity(report.findings);
}

SecondOpinion ask_the_live_program(Campaign& campaign, uint64_t first_seed, uint64_t runs,
                                   std::span<const std::unique_ptr<CheckedProcess>> processes) {
  Shaker shaker(campaign);
  SecondOpinion opinion;
  for (const auto& process : processes) {
    const Trace& trace = process->model.trace();
    confirm_suspects(trace, process->report,
                     [&](const Operation& work) { return shaker.try_delaying(trace, work); });
  }
  opinion.result = shaker.search(first_seed, runs);
  opinion.absorbed =
      !opinion.result.report.findings.empty() &&
      std::ranges::any_of(processes, [&](const auto& process) { return absorb(*process, opinion.result); });
  return opinion;
}

}  // namespace culprit
