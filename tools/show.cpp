#include <algorithm>
#include <iostream>
#include <utility>

#include "base/printable.h"
#include "base/search.h"
#include "base/timings.h"
#include "base/units.h"
#include "capture_format/file/abridged.h"
#include "diagnose/describe.h"
#include "diagnose/names.h"
#include "faults/sites.h"
#include "report/json_report.h"
#include "report/timeline.h"
#include "tools/commands.h"
#include "tools/output.h"

namespace culprit {
namespace {

struct ShowOptions : TraceOptions {
  std::vector<std::string> kinds;
  std::optional<uint32_t> stream;
  std::optional<uint32_t> thread;
  std::string name;
  uint64_t from = 1;
  uint64_t to = UINT64_MAX;
  bool stacks = false;
  std::filesystem::path perfetto;
};

bool is_wanted(const Trace& trace, const Operation& operation, const ShowOptions& options) {
  return operation.id.value >= options.from && operation.id.value <= options.to &&
         (options.kinds.empty() || contains(options.kinds, kind_name(operation))) &&
         options.stream.value_or(operation.stream.value) == operation.stream.value &&
         options.thread.value_or(operation.thread.value) == operation.thread.value &&
         (options.name.empty() || name_matches(trace, operation, options.name));
}

void print_heading(const Trace& trace) {
  std::cout << printable(std::format("{}, process {} on {}: {}", trace.process.program, trace.process.pid,
                                     trace.process.host,
                                     counted(trace.operation_count(), "operation", "operations")))
            << '\n';
  for (const auto& [id, context] : trace.contexts) {
    std::cout << printable(std::format("context {}: {}", id, describe(context.gpu, trace.process))) << '\n';
  }
  std::cout << std::format("\n{:>7} {:>10} {:>6} {:>6}  {}\n", "id", "seconds", "thread", "stream",
                           "operation");
}

void print_row(const Trace& trace, const Operation& operation) {
  std::string text = operation.is<Gap>() ? "GAP" : headline(trace, operation);
  if (const std::string more = details(trace, operation); !more.empty()) text += "  " + more;
  if (operation.in_graph) text += std::format("  (graph #{})", operation.in_graph);
  if (operation.nvtx_range) text += std::format("  [{}]", trace.nvtx_ranges.at(operation.nvtx_range).text);
  if (!operation.succeeded()) text += "  FAILED: " + error_name(operation.result);
  if (operation.injected) text += "  INJECTED: " + operation.injected.rule;
  std::cout << std::format("{:>7} {:>10.6f} {:>6} {:>6}  {}\n", std::format("#{}", operation.id),
                           static_cast<double>(operation.nanoseconds) / 1e9, operation.thread,
                           operation.stream ? std::to_string(operation.stream.value) : "", printable(text));
}

void print_list(const Trace& trace, Symbolizer& symbols, std::span<const OpId> operations, bool with_stacks) {
  print_heading(trace);
  for (const OpId id : operations) {
    // Nobody reads the rest.
    if (!std::cout) return;
    print_row(trace, trace[id]);
    if (!with_stacks) continue;
    for (const SourceFrame& frame : symbols.stack(trace[id]))
      std::cout << std::format("{:36}{}\n", "", printable(frame.text()));
    if (trace[id].stack)
      std::cout << std::format("{:36}site={}\n", "", site_text(site_key(trace, trace[id])));
  }
}

Json row_json(const Trace& trace, Symbolizer& symbols, const Operation& operation) {
  Json row = operation_json(trace, symbols, operation);
  row.update({{"kind", kind_name(operation)},
              {"api", trace.api_name(operation)},
              {"thread", operation.thread.value},
              {"nanoseconds", operation.nanoseconds},
              {"result", operation.result.value},
              {"site", site_text(site_key(trace, operation))},
              {"details", details(trace, operation)}});
  return row;
}

std::string json_line(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

Trace read_to_show(const ShowOptions& options) {
  // A timeline needs every operation, to place those that it shows.
  if (!options.perfetto.empty()) return read_trace(options.trace);
  const bool wants_routine = options.kinds.empty() || std::ranges::any_of(options.kinds, may_be_routine);
  return read_trace_between(options.trace, OpId{wants_routine ? options.from : UINT64_MAX}, OpId{options.to});
}

int show_command(const ShowOptions& options) {
  const Trace trace = read_to_show(options);
  Output output(trace, options);
  const ResultFile timeline("--perfetto", options.perfetto);
  std::vector<OpId> wanted;
  for (const Operation& operation : trace.operations) {
    if (is_wanted(trace, operation, options)) wanted.push_back(operation.id);
  }
  const Phase phase("writing reports");
  timeline.write([&](std::ostream& out) { write_timeline(trace, output.symbols(), wanted, out); });
  if (output.wants_text() && !timeline) print_list(trace, output.symbols(), wanted, options.stacks);
  if (!output.wants_json()) return exit_clean;
  // Row by row, since the whole tree would take kilobytes of memory for each operation.
  output.write_text([&](std::ostream& out) {
    out << "{\n  \"trace\": " << json_line(trace_json(trace)) << ",\n  \"operations\": [";
    for (std::string_view separator = "\n    "; const OpId id : wanted) {
      if (!out) return;
      out << std::exchange(separator, ",\n    ") << json_line(row_json(trace, output.symbols(), trace[id]));
    }
    out << "\n  ]\n}\n";
  });
  return exit_clean;
}

}  // namespace

void add_show(CommandLine& line) {
  auto [flags, options] =
      line.add("show", "List, filter and export a trace's operations (no GPU)", show_command);
  flags.example("app.culprit --kind launch --stacks");
  add_trace_flags(flags, options);
  const auto kinds = kind_names();
  flags.texts("--kind", "KIND", "Only these kinds", options.kinds)
      .split_at_commas()
      .one_of(std::vector<std::string_view>(kinds.begin(), kinds.end()));
  flags.count<uint32_t>("--stream", "N", "Only this stream", options.stream);
  flags.count<uint32_t>("--thread", "N", "Only this thread", options.thread);
  flags.text("--name", "GLOB", "Only kernels or calls whose name matches", options.name);
  flags.count("--from", "ID", "The first operation", options.from);
  flags.count("--to", "ID", "The last operation", options.to);
  flags.toggle("--stacks", "Print each operation's stack", options.stacks);
  flags.text("--perfetto", "FILE", "Write a timeline for Perfetto, in place of the list", options.perfetto);
}

}  // namespace culprit
