#include "diagnose/explain.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/progress_line.h"
#include "base/timings.h"
#include "capture_format/file/abridged.h"
#include "capture_format/file/compact.h"
#include "report/colour.h"
#include "report/fleet_report.h"
#include "tools/commands.h"
#include "tools/output.h"
#include "tools/share/inventory.h"
#include "tools/share/saved_findings.h"
#include "tools/trace_paths.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

struct ExplainOptions : TraceOptions {
  std::vector<fs::path> more;
};

// A page also shows what came before the fault.
Trace read_to_explain(const fs::path& path, const TraceOptions& options) {
  return options.html.empty() ? read_trace_for_blame(path) : read_trace(path);
}

int explain_many(const std::vector<fs::path>& paths, const TraceOptions& options) {
  const JsonOutput output(options.json);
  require_folders(options.symbols);
  std::vector<std::string> unreadable;
  const std::vector<fs::path> traces =
      traces_in(paths, [&](const std::string& problem) { unreadable.push_back(problem); });
  const ResultFile page("--html", options.html);
  FleetReport report(static_cast<bool>(page));
  for (const std::string& problem : unreadable) report.add_doubt(problem);
  // A command at the fault may have copied a trace that is also still in its place.
  std::set<TraceId> seen;
  std::string last_problem;
  {
    ProgressLine line;
    for (const fs::path& path : traces) {
      line.show("reading " + path.string());
      try {
        const Trace trace = read_to_explain(path, options);
        Symbolizer symbols(trace, options.symbols);
        if (!seen.insert(trace.id).second) continue;
        report.add(trace, symbols, worded(trace, explain(trace)),
                   read_standing(trace, is_being_written(trace.path)));
        if (!SavedFindings::in(trace).value_or(SavedFindings{}).findings.empty())
          report.add_doubt("there are findings inside a pack; see " + command_for("explain", trace));
      } catch (const BadInput& problem) {
        last_problem = problem.what();
        report.add_doubt(problem.what());
      }
    }
  }
  if (seen.empty()) throw BadInput(last_problem);
  const Phase phase("writing reports");
  if (output.wants_text()) print_report(report.text());
  output.write_json(report.json());
  page.write([&](std::ostream& out) { out << html_page("many traces", report.page()); });
  return exit_code_for(report.verdict());
}

int explain_command(const ExplainOptions& options) {
  std::error_code ignored;
  if (!options.more.empty() || fs::is_directory(options.trace, ignored)) {
    std::vector<fs::path> paths = options.more;
    paths.push_back(options.trace);
    return explain_many(paths, options);
  }
  const Trace trace = read_to_explain(options.trace, options);
  Ledger ledger = explain(trace);
  add_saved(trace, ledger);
  const std::optional<Standing> standing = read_standing(trace, is_being_written(trace.path));
  return Output(trace, options).deliver(ledger, standing ? &*standing : nullptr);
}

}  // namespace

void add_explain(CommandLine& line) {
  auto [flags, options] = line.add(
      "explain", "Say which operation is to blame for a fault or a hang, in one trace or many (no GPU)",
      explain_command);
  flags.example("app.culprit");
  add_trace_flags(flags, options);
  flags.texts("MORE", "", "Other traces; any of them may be a folder of traces", options.more);
  add_html_flag(flags, options.html);
}

}  // namespace culprit
