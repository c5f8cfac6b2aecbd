#include <algorithm>
#include <format>

#include "base/error.h"
#include "base/timings.h"
#include "report/colour.h"
#include "tools/commands.h"
#include "tools/job_check.h"
#include "tools/output.h"
#include "tools/trace_paths.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

struct CheckOptions : GpuOptions, SearchLimits {
  std::optional<Shard> shard;
};

int check_one(const CheckOptions& options, const Model& model, Deadline deadline, Exemptions& exemptions,
              const ResultFile& junit) {
  Output output(model.trace(), options);
  Ledger ledger = check_model(model, output.symbols(), options, options.timeout_seconds, deadline);
  Scope scope(model.trace(), output.symbols(), options);
  exemptions.note_skips(scope);
  exemptions.suppress(model.trace(), output.symbols(), ledger);
  std::ranges::transform(exemptions.notes(), std::back_inserter(ledger.notes), in_words);
  const int exit_code = output.deliver(ledger);
  junit.write([&](std::ostream& out) {
    JunitReport cases;
    cases.add(model.trace(), output.symbols(), ledger,
              [&](const Operation& operation) { return scope.has(operation); });
    out << cases.xml();
  });
  return exit_code;
}

int check_many(const CheckOptions& options, std::vector<fs::path> traces, Exemptions& exemptions,
               const ResultFile& junit) {
  const JsonOutput output(options.json);
  const ResultFile page("--html", options.html);
  require_folders(options.symbols);
  HuntReport report;
  report.merge_equal_findings();
  if (const auto shard = options.shard) {
    const size_t all = traces.size();
    traces = share_of(traces, *shard);
    if (traces.size() < all) exemptions.expect_other_shards();
    report.add_note(
        std::format("shard {}/{} has {} of the {} traces", shard->number, shard->count, traces.size(), all));
  }
  JobCheck job(options, options.symbols, options.timeout_seconds, exemptions, report);
  for (const fs::path& trace : traces)
    job.check(trace, options.gpu, [&](const auto& process) { job.add_to_report(*process); });
  if (traces.empty()) {
    report.add_doubt("this shard has no trace to check; use fewer shards");
  } else {
    job.finish();
  }

  const Phase phase("writing reports");
  if (output.wants_text()) print_report(report.text());
  output.write_json(report.json());
  page.write([&](std::ostream& out) { out << html_page(options.trace.string(), report.page()); });
  junit.write([&](std::ostream& out) { out << report.junit(); });
  return exit_code_for(report.verdict());
}

int check_command(const CheckOptions& options) {
  Exemptions exemptions(options);
  const ResultFile junit("--junit", options.junit);
  const std::vector<fs::path> traces = traces_in({options.trace});
  if (traces.size() == 1 && !options.shard) {
    const Deadline deadline = deadline_for(options.budget_seconds);
    const Model model(read_trace(traces.front()), options.gpu);
    if (options.gpu || !model.trace().part) return check_one(options, model, deadline, exemptions, junit);
  }
  return check_many(options, traces, exemptions, junit);
}

}  // namespace

void add_check(CommandLine& line) {
  auto [flags, options] = line.add(
      "check", "Measure what each kernel touches, find the bugs, and prove each by replay", check_command);
  flags.example("culprit-hunt-1 --checks races,bounds --budget 5m");
  flags.text("TRACE", "", "A trace, or a folder of traces, such as a job's ranks", options.trace).required();
  add_replay_flags(flags, options);
  add_search_flags(flags, options);
  add_html_flag(flags, options.html);
  flags.value("--shard", "K/N", "Check only every Nth trace of the folder, from the Kth on",
              [&shard = options.shard](const std::string& text) { shard = parse_shard(text); });
}

}  // namespace culprit
