#include "replay/prove/check.h"

#include <ranges>

#include "base/error.h"
#include "base/search.h"
#include "base/timings.h"
#include "replay/model/footprint_file.h"
#include "replay/model/schedule.h"
#include "replay/prove/failed_run.h"
#include "replay/prove/findings.h"
#include "replay/prove/order_search.h"
#include "replay/prove/provers.h"

namespace culprit {
namespace {

using Groups = std::vector<const SuspectGroup*>;
using Why = Undecided::Why;

// Seeded orders catch what the footprints miss. With more streams than this, the suspects must do.
constexpr size_t most_orders = 32;

Groups groups_in_scope(const Analysis& analysis, const CheckScope& scope) {
  Groups groups;
  for (const SuspectGroup& group : analysis.suspects) {
    const Suspect& suspect = group.instances.front();
    const bool has_other =
        suspect.other && suspect.kind != FindingKind::host_buffer_race && scope.has(suspect.other);
    if (scope.checks.contains(*class_of(suspect.kind)) && (scope.has(suspect.operation) || has_other))
      groups.push_back(&group);
  }
  return groups;
}

class Checker {
 public:
  Checker(Investigation& investigation, const CheckScope& scope)
      : investigation_(investigation),
        model_(investigation.model()),
        coverage_(*investigation.ledger().coverage),
        scope_(scope),
        measured_(investigation.control().measurement()),
        groups_(groups_in_scope(measured_.analysis, scope)),
        untried_(groups_.begin(), groups_.end()) {}

  void run() {
    save_footprints(measured_.footprints, model_);
    note_limits(model_, measured_, investigation_.ledger());
    try {
      try_all();
    } catch (const OutOfTime&) {
      leave_untried(Why::out_of_time);
      throw;
    } catch (const CannotTell&) {
      leave_untried(Why::no_replay);
      throw;
    }
    leave_untried(Why::behind_fault);
    account_for_faults();
    note_where_the_recording_went_wrong(investigation_);
    investigation_.finish();
  }

 private:
  void try_all() {
    Groups between_operations;
    std::ranges::copy_if(groups_, std::back_inserter(between_operations),
                         [](const SuspectGroup* group) { return !group->instances.front().seen; });
    try_strays(false);
    if (!investigation_.explains_control_fault()) {
      std::vector<LocalResult> results = try_locally(investigation_, between_operations);
      for (size_t index = 0; const SuspectGroup* group : between_operations)
        local_[group] = std::move(results[index++]);
      // An experiment is dropped where another's fix would mend it, so that fix must be known first.
      std::ranges::stable_partition(between_operations, [&](const SuspectGroup* group) {
        const std::vector<Tried>& open = local_.at(group).open;
        return group->instances.front().kind != FindingKind::race || open.empty() ||
               open.front().effect.reach != Reach::not_run;
      });
    }
    // A free on the wrong stream also shows as a race with the block's next owner, so it goes first.
    try_each(FindingKind::use_after_free, between_operations);
    try_each(FindingKind::out_of_bounds, between_operations);
    try_each(FindingKind::race, between_operations);
    try_each(FindingKind::host_buffer_race, between_operations);
    try_each(FindingKind::uninitialized_read, std::views::reverse(between_operations));
    if (coverage_.wants(CheckClass::races)) {
      if (!investigation_.explains_control_fault()) find_races_in_chains(investigation_, scope_.has);
      try_orders();
    }
    // An access that faults may be only the symptom of a race.
    if (!investigation_.explains_control_fault()) try_strays(true);
    coverage_.mark_checked(CheckClass::races);

    // Comparing memory before and after a launch shows none of the rest.
    if (!measured_.footprints.without_sanitizer.empty()) return;
    for (const CheckClass check : {CheckClass::lifetimes, CheckClass::bounds, CheckClass::unwritten})
      coverage_.mark_checked(check);
    if (coverage_.wants(CheckClass::kernel_races)) find_kernel_races(investigation_, scope_.has);
    coverage_.mark_checked(CheckClass::kernel_races);
  }

  void try_each(FindingKind kind, auto&& groups) {
    const Phase phase("proving by replay");
    for (const SuspectGroup* group : groups) {
      if (group->instances.front().kind != kind || investigation_.explains_control_fault()) continue;
      investigation_.bench().progress(
          std::format("suspect {} of {}", groups_.size() - untried_.size() + 1, groups_.size()));
      resolve(*group, local_.at(group));
      untried_.erase(group);
    }
  }

  void resolve(const SuspectGroup& group, const LocalResult& local) {
    const Suspect& suspect = group.instances.front();
    const uint64_t count = group.instances.size();
    if (local.open.empty()) {
      investigation_.leave(suspect, count, local.refuted);
      // Or the seeded orders would flip it again.
      if (local.refuted.by != Refuted::By::experiment && suspect.kind != FindingKind::host_buffer_race)
        settle_pair(investigation_, suspect);
    } else if (suspect.kind == FindingKind::host_buffer_race) {
      prove_host_buffer_race(investigation_, local.open, count);
    } else if (suspect.is_trespass) {
      prove_trespass(investigation_, local.open, count);
    } else if (suspect.kind == FindingKind::uninitialized_read) {
      prove_uninitialized_read(investigation_, local.open, count);
    } else {
      prove_order(investigation_, local.open, count);
    }
  }

  void try_orders() {
    const Phase phase("delaying streams");
    const size_t streams = working_streams(model_).size();
    if (streams > 1 && investigation_.control().plan().memory.restore_checkpoints)
      coverage_.blind_spots.push_back({BlindSpot::Kind::past_checkpoints});
    for (uint64_t seed = 0;
         streams > 1 && seed < std::min(streams, most_orders) && !investigation_.explains_control_fault();
         ++seed) {
      investigation_.bench().progress(std::format("delaying stream {} of {}", seed + 1, streams));
      search_order(investigation_, seed, scope_.has);
    }
  }

  void try_strays(bool faulting) {
    Groups strays;
    std::ranges::copy_if(groups_, std::back_inserter(strays), [&](const SuspectGroup* group) {
      const Suspect& suspect = group->instances.front();
      return suspect.seen && (suspect.operation == measured_.footprints.faulted) == faulting;
    });
    for (const SuspectGroup* group : strays) untried_.erase(group);
    prove_strays(investigation_, strays);
  }

  void leave_untried(Why why) {
    for (const SuspectGroup* group : groups_) {
      if (untried_.erase(group) != 0)
        investigation_.leave(group->instances.front(), group->instances.size(), Undecided{why});
    }
  }

  // A wild address is computed from something, and the bug is often in what wrote that.
  void name_writer_of_bad_input() {
    const Outcome& control = investigation_.control().outcome();
    if (!control.fault || control.running.size() != 1 || !model_.trace()[control.running[0]].is<Launch>())
      return;
    constexpr std::array wild{FindingKind::invalid_pointer, FindingKind::out_of_bounds, FindingKind::fault};
    for (Entry& entry : investigation_.ledger().entries) {
      Finding& finding = entry.finding;
      if (!entry.is_finding() || !contains(wild, finding.kind) || with_role(finding, Role::carrier) ||
          finding.operations.front().operation != control.running[0])
        continue;
      if (const OpId writer = writer_of_bad_input(investigation_, control.running[0]))
        finding.operations.push_back({Role::writer, writer});
    }
  }

  void account_for_faults() {
    Control& control = investigation_.control();
    if (control.outcome().fault && control.is_faithful() && !investigation_.explains_control_fault()) {
      report_fault_in_any_order(investigation_);
    }
    name_writer_of_bad_input();
    if (const Footprints& footprints = measured_.footprints; footprints.fault && !control.outcome().fault) {
      investigation_.ledger().doubts.push_back(
          {Remark::Reason::probe_faulted, footprints.faulted, footprints.fault});
    }
  }

  Investigation& investigation_;
  const Model& model_;
  Coverage& coverage_;
  const CheckScope& scope_;
  const Measurement& measured_;
  Groups groups_;
  std::set<const SuspectGroup*> untried_;
  std::map<const SuspectGroup*, LocalResult> local_;
};

// Gives whether a finding explains the recorded fault.
bool check_saved_footprints(const Model& model, const CheckScope& scope, Ledger& ledger) {
  auto footprints = load_footprints(model);
  if (!footprints) return false;
  Analysis analysis = analyze(model, *footprints);
  const Measurement measured{std::move(*footprints), std::move(analysis)};
  ledger.notes.push_back({Remark::Reason::saved_footprints});
  note_limits(model, measured, ledger);
  doubt_missing_input(measured.analysis, ledger);

  bool explained = false;
  for (const SuspectGroup* group : groups_in_scope(measured.analysis, scope)) {
    const Suspect& suspect = group->instances.front();
    const uint64_t count = group->instances.size();
    if (const Suspect* stray = real_stray_of(model, measured, *group)) {
      ledger.entries.emplace_back(stray_entry(model, measured, *stray, count)).resolution = proof::Probe{};
      explained |= stray->operation == measured.footprints.faulted;
    } else {
      ledger.entries.emplace_back(entry_for(model.trace(), suspect, count)).resolution =
          Undecided{suspect.seen ? Why::off_path : Why::no_replay};
    }
  }
  return explained;
}

}  // namespace

Ledger check(const Bench& bench, const CheckScope& scope) {
  const Trace& trace = bench.model.trace();
  Ledger ledger = begin_ledger(bench.model, SearchKind::check);
  ledger.coverage.emplace(scope.checks);
  if (trace.starts_from_snapshot) ledger.coverage->blind_spots.push_back({BlindSpot::Kind::before_snapshot});

  std::optional<Investigation> investigation;
  bool explained = false;
  try {
    if (bench.model.has_work()) {
      bench.runner.expect_instrumented_plans();
      Checker(investigation.emplace(bench, ledger), scope).run();
    }
  } catch (const OutOfTime&) {
    ledger.doubts.push_back({Remark::Reason::out_of_time});
  } catch (const CannotTell& reason) {
    ledger.doubts.push_back(in_words(reason.what()));
    if (!investigation) explained = check_saved_footprints(bench.model, scope, ledger);
  }
  if (investigation) explained = investigation->explains_recorded_fault();
  if (const Operation* fatal = trace.first_fatal_error()) {
    const auto reason =
        explained ? Remark::Reason::fault_ended_the_program : Remark::Reason::fault_unexplained;
    ledger.doubts.push_back({.reason = reason, .error = fatal->result});
  }
  return ledger;
}

}  // namespace culprit
