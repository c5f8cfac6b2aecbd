#include "tools/share/minimizer.h"

#include <algorithm>

#include "base/error.h"
#include "capture_format/file/trace_writer.h"
#include "replay/model/footprint_file.h"
#include "replay/reduce/excerpt.h"
#include "tools/checking.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

// What must stay the same.
auto essence_of(const Trace& trace, const Finding& finding) {
  std::vector<std::pair<Role, Site>> sites;
  for (const Involved& involved : finding.operations) {
    if (is_essential(involved.role)) sites.emplace_back(involved.role, site_of(trace[involved.operation]));
  }
  return std::tuple(finding.kind, finding.error, sites);
}

class Minimizer {
 public:
  Minimizer(const Model& model, Symbolizer& symbols, const ShareOptions& options, const Scratch& scratch,
            Deadline deadline, ProvedFinding wanted, Footprints footprints)
      : model_(model),
        symbols_(symbols),
        options_(options),
        scratch_(scratch),
        deadline_(deadline),
        wanted_(std::move(wanted)),
        footprints_(std::move(footprints)) {}

  // Throws CannotTell or OutOfTime, and may have found something by then.
  void search() {
    const bool may_fault_later = wanted_.plan && wanted_.finding.error && !wanted_.plan->is<task::Measure>();
    slice_ = slice_for(model_, footprints_, wanted_.finding,
                       may_fault_later ? run(model_, *wanted_.plan).running : std::vector<OpId>{});
    // Most findings need nothing else, so that is tried first.
    if (!holds_with({})) {
      if (slice_.optional.empty() || !holds_with(slice_.optional))
        throw CannotTell("the finding does not show without the rest of the trace");
      reduced(slice_.optional,
              [&](const std::vector<OpId>& kept) { return !kept.empty() && holds_with(kept); });
    }
    const Excerpt with_all_data = *best_excerpt_;
    reduced(with_all_data.pieces_of_data(), [&](const std::vector<Range>& kept) {
      Excerpt excerpt = with_all_data;
      excerpt.keep_data(kept);
      return holds(excerpt);
    });
  }

  bool has_result() const { return best_excerpt_.has_value(); }

  void write(std::string_view name, const std::vector<std::string>& doubts) {
    const Model best(read_trace(best_path_));
    Symbolizer symbols(best.trace(), {});
    write_pack(best, symbols, {{{*best_finding_}, doubts}, load_footprints(best), true, doubts.empty()},
               scratch_.create(name));
  }

 private:
  Outcome run(const Model& model, const Plan& plan) const {
    std::optional<Outcome> outcome;
    const Ledger ledger = search_on_gpu(model, options_.timeout_seconds, deadline_, [&](const Bench& bench) {
      outcome = bench.runner.run(plan);
      return Ledger{};
    });
    if (!outcome) throw CannotTell(ledger.doubts.front().detail);
    if (outcome->timed_out) throw CannotTell("a replay did not finish in time");
    return std::move(*outcome);
  }

  bool holds_with(std::vector<OpId> work) {
    work.insert(work.end(), slice_.needed.begin(), slice_.needed.end());
    std::ranges::sort(work);
    const Inputs inputs = inputs_of(model_, footprints_, slice_.start, work);
    if (inputs.ranges != peek_.ranges) {
      peek_ = {slice_.start, inputs.ranges};
      Plan plan = control_of(model_.plain_plan());
      plan.memory.restore_checkpoints = wanted_.plan && wanted_.plan->memory.restore_checkpoints;
      plan.task = peek_;
      const Outcome outcome = run(model_, plan);
      if (outcome.fault) throw CannotTell("the replay faults before it reaches the finding");
      peeked_ = outcome.peeked;
    }
    return holds({model_, footprints_, slice_, work, inputs, peeked_});
  }

  fs::path write(const Excerpt& excerpt) {
    const std::string name = std::format("try-{}.culprit", ++files_);
    excerpt.write(scratch_.create(name), new_trace_id(),
                  [&](StackId stack) { return symbols_.named(stack); });
    return scratch_ / name;
  }

  bool holds(const Excerpt& excerpt) {
    if (std::chrono::steady_clock::now() > deadline_) throw OutOfTime();
    Excerpt recorded = excerpt;
    {
      const Model draft(read_trace(write(excerpt)));
      Plan control = control_of(draft.plain_plan());
      control.memory.unmap_freed = model_.plain_plan().memory.unmap_freed;
      const Outcome outcome = run(draft, control);
      fs::remove(draft.trace().path);
      // It must not pass for the program's own fault.
      if (outcome.fault && !model_.is_recorded_fault(outcome.fault, {})) return false;
      recorded.take_as_recorded(draft, outcome);
    }
    const Model small(read_trace(write(recorded)));
    Symbolizer symbols(small.trace(), {});
    const auto checked = SavedFindings::from(
        worded(small.trace(), check_model(small, symbols, {}, options_.timeout_seconds, deadline_)));
    for (const ProvedFinding& proved : checked.findings) {
      if (essence_of(small.trace(), proved.finding) != essence_of(model_.trace(), wanted_.finding)) continue;
      if (!best_path_.empty()) fs::remove(best_path_);
      best_path_ = small.trace().path;
      best_excerpt_ = excerpt;
      best_finding_ = proved;
      return true;
    }
    fs::remove(small.trace().path);
    return false;
  }

  const Model& model_;
  Symbolizer& symbols_;
  const ShareOptions& options_;
  const Scratch& scratch_;
  Deadline deadline_;
  ProvedFinding wanted_;
  Footprints footprints_;
  Slice slice_;
  task::Peek peek_;
  std::string peeked_;
  uint64_t files_ = 0;

  std::optional<Excerpt> best_excerpt_;
  fs::path best_path_;
  std::optional<ProvedFinding> best_finding_;
};

}  // namespace

Ledger minimize(const Model& model, const ShareOptions& options, const Scratch& scratch,
                std::string_view name) {
  const Deadline deadline = deadline_for(options.budget_seconds);
  Symbolizer symbols(model.trace(), options.symbols);
  PackContents checked = contents_for(model, symbols, options.budget_seconds, options.timeout_seconds);
  Ledger ledger{.search = SearchKind::other,
                .operations = model.trace().operations.size(),
                .detail = "the trace has no finding, so nothing was written"};
  if (checked.findings.findings.empty()) {
    std::ranges::transform(checked.findings.doubts, std::back_inserter(ledger.doubts), in_words);
    return ledger;
  }
  const ProvedFinding& wanted = checked.findings.at(options.finding);
  if (!checked.footprints) throw CannotTell("what each kernel touches could not be measured");
  Minimizer minimizer(model, symbols, options, scratch, deadline, wanted, std::move(*checked.footprints));
  std::vector<std::string> doubts;
  try {
    minimizer.search();
  } catch (const OutOfTime&) {
    doubts.emplace_back("the budget ran out before the smallest trace was found");
  } catch (const CannotTell& reason) {
    doubts.emplace_back(reason.what());
  }
  std::ranges::transform(doubts, std::back_inserter(ledger.doubts), in_words);
  if (!minimizer.has_result()) return ledger;
  minimizer.write(name, doubts);
  ledger.add(wanted.finding);
  return ledger;
}

}  // namespace culprit
