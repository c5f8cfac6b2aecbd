#include "replay/prove/check.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/units.h"
#include "diagnose/explain.h"
#include "replay/model/footprint_file.h"
#include "replay/model/schedule.h"
#include "replay/prove/order_search.h"
#include "replay/prove/provers.h"
#include "replay/prove/suspect_text.h"

namespace culprit {
namespace {

// Seeded orders catch what the footprints miss. With more streams than this, the suspects must do.
constexpr size_t most_orders = 32;

using InScope = std::function<bool(OpId)>;

std::vector<const SuspectGroup*> groups_in_scope(const Analysis& analysis, const InScope& in_scope) {
  std::vector<const SuspectGroup*> groups;
  for (const SuspectGroup& group : analysis.suspects) {
    const Suspect& suspect = group.instances.front();
    if (in_scope(suspect.operation) ||
        (suspect.other && suspect.kind != FindingKind::host_buffer_race && in_scope(suspect.other))) {
      groups.push_back(&group);
    }
  }
  return groups;
}

void leave_unproved(const Model& model, const SuspectGroup& group, std::string_view why, Report& report) {
  Finding& suspect =
      report.unproved.emplace_back(describe_suspect(model, group.instances.front(), group.count));
  suspect.summary += std::format("; {}", why);
}

constexpr std::string_view not_the_programs =
    "but the replay had left the program's path by then, so the program may never do that";

class Checker {
 public:
  Checker(Investigation& investigation, const InScope& in_scope)
      : investigation_(investigation),
        model_(investigation.model()),
        report_(investigation.report()),
        in_scope_(in_scope) {}

  void run() {
    const Measurement& measured = investigation_.control().measurement();
    save_footprints(measured.footprints, model_);
    report_limits(model_, measured, report_);
    groups_ = groups_in_scope(measured.analysis, in_scope_);

    untried_ = {groups_.begin(), groups_.end()};
    try {
      try_all(measured);
    } catch (const OutOfTime&) {
      for (const SuspectGroup* group : groups_) {
        if (untried_.contains(group)) leave_unproved(model_, *group, "there was no time to try it", report_);
      }
      throw;
    }
    account_for_faults(measured);
    investigation_.finish();
    report_.checked = groups_.empty()
                          ? "there were no suspects"
                          : counted(groups_.size(), "suspect", "suspects") + " gave no evidence of a bug";
  }

 private:
  void try_all(const Measurement& measured) {
    try_strays(measured, false);
    // A free on the wrong stream also shows as a race with the block's next owner, so it goes first.
    try_each(FindingKind::use_after_free, groups_, prove_order);
    try_each(FindingKind::race, groups_, prove_order);
    try_each(FindingKind::host_buffer_race, groups_, prove_host_buffer_race);
    try_each(FindingKind::uninitialized_read, std::views::reverse(groups_), prove_uninitialized_read);
    try_orders();
    // An access that faults may be only the symptom of a race.
    if (!investigation_.explains_control_fault()) try_strays(measured, true);
    if (measured.footprints.without_sanitizer.empty()) find_kernel_races(investigation_, in_scope_);
  }

  void try_each(FindingKind kind, auto&& groups, bool (*prove)(Investigation&, const SuspectGroup&)) {
    for (const SuspectGroup* group : groups) {
      const Suspect& suspect = group->instances.front();
      if (suspect.kind != kind || suspect.seen || investigation_.explains_control_fault()) continue;
      investigation_.bench().progress(
          std::format("suspect {} of {}", groups_.size() - untried_.size() + 1, groups_.size()));
      if (!prove(investigation_, *group)) leave_harmless(*group);
      untried_.erase(group);
    }
  }

  void leave_harmless(const SuspectGroup& group) {
    const Suspect& suspect = group.instances.front();
    const auto could_show_it = [&](const Readback& readback) { return readback.proof >= suspect.operation; };
    // The host reads those results with no CUDA call, and the replay later puts back what it saw.
    const Footprints& footprints = investigation_.control().measurement().footprints;
    const OpId earliest = suspect.other ? std::min(suspect.operation, suspect.other) : suspect.operation;
    const bool unseen_results = std::ranges::any_of(
        std::span(footprints.launches).subspan(earliest.value), [&](const Footprint& footprint) {
          return std::ranges::any_of(footprint.accesses, [&](const Access& access) {
            return writes(access.kind) && model_.host_can_write_at(access.span.first());
          });
        });
    if (!unseen_results && std::ranges::any_of(model_.readbacks(), could_show_it)) {
      leave_unproved(model_, group, "but it changes no stable readback", report_);
      return;
    }
    Finding finding = describe_suspect(model_, suspect, group.count);
    std::string why = std::format(
        "{} (#{}); it does not fault, and no copy to the host follows that is sure to show its effect",
        finding.summary, suspect.operation);
    investigation_.set_aside(std::move(finding), std::move(why), true);
  }

  void try_orders() {
    const size_t streams = working_streams(model_).size();
    for (uint64_t seed = 0;
         streams > 1 && seed < std::min(streams, most_orders) && !investigation_.explains_control_fault();
         ++seed) {
      investigation_.bench().progress(std::format("delaying stream {} of {}", seed + 1, streams));
      search_order(investigation_, seed, in_scope_);
    }
  }

  void try_strays(const Measurement& measured, bool faulting) {
    std::vector<const SuspectGroup*> real;
    for (const SuspectGroup* group : groups_) {
      const Suspect& suspect = group->instances.front();
      if (!suspect.seen || (suspect.operation == measured.footprints.faulted) != faulting) continue;
      untried_.erase(group);
      if (is_real_stray(model_, measured, suspect)) {
        real.push_back(group);
      } else {
        leave_unproved(model_, *group, not_the_programs, report_);
        report_.lesser_doubts.push_back(
            std::format("the stray access of #{} could not be judged", suspect.operation));
      }
    }
    prove_strays(investigation_, real);
  }

  void account_for_faults(const Measurement& measured) {
    Control& control = investigation_.control();
    if (control.outcome().fault && control.is_faithful() && !investigation_.explains_control_fault()) {
      report_fault_in_any_order(investigation_);
    }
    if (measured.footprints.fault && !control.outcome().fault) {
      report_.doubts.push_back(
          std::format("the instrumented replay met {} at #{}, so nothing after that was measured",
                      error_name(measured.footprints.fault), measured.footprints.faulted));
    }
  }

  Investigation& investigation_;
  const Model& model_;
  Report& report_;
  const InScope& in_scope_;
  std::vector<const SuspectGroup*> groups_;
  std::set<const SuspectGroup*> untried_;
};

// Gives whether a finding explains the recorded fault.
bool check_saved_footprints(const Model& model, const InScope& in_scope, Report& report) {
  auto footprints = load_footprints(model);
  if (!footprints) return false;
  Analysis analysis = analyze(model, *footprints);
  const Measurement measured{std::move(*footprints), std::move(analysis)};
  report.notes.emplace_back("the footprints are those saved beside the trace by an earlier check");
  report_limits(model, measured, report);
  report_missing_input(model, measured.analysis, report);
  bool explained = false;
  for (const SuspectGroup* group : groups_in_scope(measured.analysis, in_scope)) {
    const Suspect& suspect = group->instances.front();
    if (suspect.seen && is_real_stray(model, measured, suspect)) {
      report.findings.push_back(describe_stray(model, measured, *group));
      report.findings.back().facts.push_back(
          {"proof", "the probe saw that access when the footprints were measured"});
      explained |= suspect.operation == measured.footprints.faulted;
    } else {
      leave_unproved(model, *group, suspect.seen ? not_the_programs : "a replay must show whether it matters",
                     report);
    }
  }
  return explained;
}

}  // namespace

Report check(const Bench& bench, const InScope& in_scope) {
  Report report = begin_report(bench.model);
  std::optional<Investigation> investigation;
  bool explained = false;
  try {
    if (bench.model.has_work()) Checker(investigation.emplace(bench, report), in_scope).run();
  } catch (const OutOfTime&) {
    report.doubts.emplace_back(
        "the budget ran out before everything was checked; raise --budget, or narrow it with --only");
  } catch (const CannotTell& reason) {
    report.doubts.emplace_back(reason.what());
    if (!investigation) explained = check_saved_footprints(bench.model, in_scope, report);
  }
  if (investigation) explained = investigation->explains_recorded_fault();
  if (const Operation* fatal = bench.model.trace().first_fatal_error(); fatal != nullptr && !explained) {
    report.doubts.push_back(std::format("the recorded {} is not explained; see {}", error_name(fatal->result),
                                        command_for("explain", bench.model.trace())));
  }
  sort_by_severity(report.findings);
  return report;
}

}  // namespace culprit
