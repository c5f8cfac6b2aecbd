#include "report/report.h"

#include <utility>

#include "base/search.h"
#include "base/units.h"
#include "diagnose/explain.h"
#include "report/coverage_text.h"
#include "report/instruction_text.h"
#include "report/next_steps.h"
#include "report/remark_text.h"
#include "report/resolution_text.h"
#include "report/suspect_text.h"
#include "verdict/tests.h"

namespace culprit {
namespace {

// They follow from the finding, as a rule, and matter again if it is suppressed.
bool goes_without_saying_beside_a_finding(const Remark& doubt) {
  using enum Remark::Reason;
  return contains(std::array{fault_ended_the_program, fault_did_not_return, unfaithful, timeouts, erratic,
                             live_runs_stopped},
                  doubt.reason);
}

bool goes_without_saying_beside_a_finding(const Undecided& undecided) {
  return undecided.why == Undecided::Why::behind_fault || undecided.why == Undecided::Why::behind_finding;
}

Finding finding_in_words(const Trace& trace, Symbolizer* symbols, const Entry& entry) {
  Finding finding = entry.finding;
  const std::vector<Fact> closing = std::exchange(finding.facts, {});
  // One that was saved in a pack has its words already.
  if (!contains(closing, "test", &Fact::label)) {
    for (std::string& test : tests_of(trace, finding)) finding.facts.push_back({"test", std::move(test)});
  }
  if (entry.suspect) {
    describe_suspect(trace, symbols, *entry.suspect, finding);
  } else if (finding.summary.empty()) {
    finding.summary = symptom_summary(trace, symbols, finding);
  }
  // A finding from a pack has been put into words before.
  if (!contains(closing, instruction_label, &Fact::label)) describe_instructions(trace, finding);
  for (Involved& involved : finding.operations) {
    if (involved.role == Role::writer)
      involved.remark =
          "the last to write the input that leads there: with zeros in those bytes, the launch does not "
          "fault";
  }
  if (const auto* proved = entry.as<Proved>()) describe_proof(trace, *proved, finding);
  finding.facts.insert(finding.facts.end(), closing.begin(), closing.end());
  return finding;
}

std::string where_to_look_next(const Trace& trace) {
  std::error_code ignored;
  const std::filesystem::path beside = trace.path.parent_path() / "report.txt";
  if (exists(beside, ignored) && exists(beside.parent_path() / "report.json", ignored)) {
    return "for what the hunt found, see " + beside.string();
  }
  if (trace.starts_in_flight_mode) return "for races and the rest, run the job under `culprit hunt`";
  return "for races and the rest, run: " + command_for("check", trace);
}

std::string conclusion_of(const Trace& trace, const Ledger& ledger) {
  const uint64_t refuted = ledger.entries.size();
  if (std::ranges::any_of(ledger.entries, &Entry::suppressed)) return "every finding is suppressed";
  switch (ledger.search) {
    case SearchKind::fatal_error:
      return "the program met no fatal CUDA error, and nothing else was looked for; " +
             where_to_look_next(trace);
    case SearchKind::check:
      return refuted == 0 ? "there were no suspects"
                          : counted(refuted, "suspect was", "suspects were") + " refuted";
    case SearchKind::orders:
      return counted(ledger.runs.value_or(0), "legal order", "legal orders") +
             (refuted == 0 ? " changed nothing" : " gave no evidence of a race") +
             (ledger.readbacks.unstable == 0
                  ? ""
                  : "; not compared: " +
                        counted(ledger.readbacks.unstable, "readback that varies", "readbacks that vary") +
                        " in any order");
    case SearchKind::one_order: return "nothing that this order changes is evidence of a race";
    case SearchKind::one_plan: return "the replay matches the recording";
    case SearchKind::one_probe: return "the probe saw no access outside live memory";
    case SearchKind::experiments: return "no experiment's change went anywhere";
    case SearchKind::tool: return ledger.detail + " reports nothing";
    default: return ledger.detail;
  }
}

void add_entries(const Trace& trace, Symbolizer* symbols, const Ledger& ledger, Report& report) {
  for (const Entry& entry : ledger.entries) {
    Finding finding = finding_in_words(trace, symbols, entry);
    if (entry.as<Refuted>() == nullptr)
      (is_proved_in_any_test(entry) ? report.proved : report.undecided).push_back(entry.finding);
    if (entry.suppressed) {
      report.suppressed.push_back(std::move(finding));
    } else if (const auto* refuted = entry.as<Refuted>()) {
      report.unproved.push_back({std::move(finding), true, reason_text(trace, *refuted)});
    } else if (const auto* undecided = entry.as<Undecided>()) {
      if (report.verdict == Verdict::found && goes_without_saying_beside_a_finding(*undecided)) continue;
      finding.facts.push_back({next_step_label, next_step(*undecided)});
      report.unproved.push_back({std::move(finding), false, reason_text(trace, *undecided)});
    } else {
      report.findings.push_back(std::move(finding));
    }
  }
  sort_by_severity(report.findings);
  std::ranges::stable_sort(report.unproved, {}, &Unproved::is_refuted);
}

}  // namespace

Report worded(const Trace& trace, const Ledger& ledger, Symbolizer* symbols) {
  Report report{.verdict = judge(ledger),
                .operations = ledger.operations,
                .readbacks = ledger.readbacks,
                .conclusion = conclusion_of(trace, ledger),
                .coverage = ledger.coverage,
                .tool_output = ledger.tool_output,
                .runs = ledger.runs,
                .live = ledger.search == SearchKind::live,
                .replay_seconds = ledger.replay_seconds};
  add_entries(trace, symbols, ledger, report);
  for (const Remark& doubt : ledger.doubts) {
    if (report.verdict == Verdict::found && goes_without_saying_beside_a_finding(doubt)) continue;
    report.doubts.push_back(remark_text(trace, ledger.search, doubt));
    report.next_steps[report.doubts.back()] = next_step(doubt);
  }
  for (const Remark& note : ledger.notes) {
    if (note.reason == Remark::Reason::injected && !report.findings.empty()) {
      report.findings.front().facts.push_back({"injected", remark_text(trace, ledger.search, note)});
    } else {
      report.notes.push_back(remark_text(trace, ledger.search, note));
    }
  }
  if (ledger.coverage) explain_coverage(trace, *ledger.coverage, report.doubts, report.notes);
  return report;
}

}  // namespace culprit
