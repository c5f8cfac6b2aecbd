#include "tools/job_check.h"

#include <format>
#include <utility>

#include "base/error.h"
#include "base/units.h"

namespace culprit {

JobCheck::JobCheck(const SearchLimits& limits, std::vector<std::filesystem::path> symbols,
                   std::optional<double> timeout_seconds, Exemptions& exemptions, HuntReport& report)
    : limits_(limits),
      symbols_(std::move(symbols)),
      timeout_seconds_(timeout_seconds),
      exemptions_(exemptions),
      report_(report),
      deadline_(deadline_for(limits.budget_seconds)) {
  if (!limits.junit.empty()) report.keep_test_cases();
}

void JobCheck::check(const std::filesystem::path& trace, GpuId only, const Taker& take) {
  for (GpuId gpu = only ? only : GpuId{1}, last = gpu; gpu <= last; ++gpu.value) {
    std::unique_ptr<CheckedProcess> process;
    try {
      process = std::make_unique<CheckedProcess>(trace, gpu, symbols_);
      if (const auto& part = process->model.trace().part; part && !only) last = GpuId{part->gpus};
      if (!check(*process)) continue;
    } catch (const BadInput& problem) {
      report_.add_lost_process(problem.what());
      return;
    }
    take(std::move(process));
  }
}

bool JobCheck::check(CheckedProcess& process) {
  Scope scope(process.model.trace(), process.symbols, limits_);
  exemptions_.note_skips(scope);
  if (!scope.has_work()) {
    report_.add_left_out(process.model.trace());
    if (!scope.skips_that_matched().empty()) ++skipped_;
    return false;
  }
  process.ledger = check_model(process.model, process.symbols, limits_, timeout_seconds_, deadline_);
  checked_any_ = true;
  return true;
}

void JobCheck::add_to_report(CheckedProcess& process) {
  const Trace& trace = process.model.trace();
  exemptions_.suppress(trace, process.symbols, process.ledger);
  Scope scope(trace, process.symbols, limits_);
  report_.add(process.model, process.symbols, process.ledger,
              [&](const Operation& operation) { return scope.has(operation); });
}

void JobCheck::finish() {
  if (skipped_ != 0) report_.add_note("--skip left out all of " + counted(skipped_, "process", "processes"));
  for (const std::string& note : exemptions_.notes()) report_.add_note(note);
  if (checked_any_) return;
  if (!limits_.only.empty()) {
    report_.add_doubt(std::format("no GPU work that --only '{}' matches was recorded", limits_.only));
  } else {
    report_.add_doubt(skipped_ != 0 ? nothing_left_by_skip : "no GPU work was recorded");
  }
}

}  // namespace culprit
