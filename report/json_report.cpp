#include "report/json_report.h"

#include "capture_format/test_names.h"
#include "diagnose/describe.h"
#include "diagnose/identity.h"
#include "diagnose/names.h"
#include "replay/model/instruction_json.h"
#include "report/text_report.h"
#include "verdict/baseline.h"
#include "verdict/tests.h"

namespace culprit {
namespace {

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace

Json finding_json(const Trace& trace, Symbolizer& symbols, const Finding& finding) {
  Json operations = Json::array();
  for (const Involved& involved : finding.operations) {
    Json& entry = operations.emplace_back(operation_json(trace, symbols, trace[involved.operation]));
    entry["role"] = name_of(involved.role);
    if (is_essential(involved.role)) {
      const CallSite site = call_site_of(trace, symbols, trace[involved.operation]);
      entry.update({{"site", site.name}, {"callers", site.callers}});
    }
    if (!involved.remark.empty()) entry["remark"] = involved.remark;
  }
  Json facts = Json::array();
  for (const Fact& fact : finding.facts) facts.push_back({{"label", fact.label}, {"text", fact.text}});
  return {{"id", finding_id(trace, symbols, finding)},
          {"kind", name_of(finding.kind)},
          {"summary", finding.summary},
          {"tests", tests_of(trace, finding)},
          {"error", text_or_null(finding.error ? error_name(finding.error) : "")},
          {"reproduced", finding.reproduced},
          {"count", finding.count},
          {"fix", finding.fix},
          {"library", text_or_null(enclosing_library_call(trace, symbols, finding))},
          {"command", finding.command},
          {"plan", text_or_null(finding.plan)},
          {"operations", std::move(operations)},
          {"instructions", instructions_json(finding.instructions)},
          {"facts", std::move(facts)}};
}

Json operation_json(const Trace& trace, Symbolizer& symbols, const Operation& operation) {
  Json stack = Json::array();
  for (const SourceFrame& frame : symbols.stack(operation)) stack.push_back(frame.text());
  Json json{{"id", operation.id.value},
            {"name", full_name(trace, operation)},
            {"stream", operation.stream.value},
            {"stack", std::move(stack)}};
  if (operation.in_graph) json["graph"] = operation.in_graph.value;
  if (operation.injected) json["injected"] = operation.injected.rule;
  if (const auto ranges = ranges_of(trace, operation); !ranges.empty()) json["range"] = ranges;
  if (const auto test = test_of(trace, operation); !test.empty()) json["test"] = test;
  return json;
}

Json trace_json(const Trace& trace) {
  Json gpus = Json::array();
  for (const auto& [id, context] : trace.contexts) {
    const Json gpu{{"model", context.gpu.model},
                   {"uuid", uuid_text(context.gpu)},
                   {"compute_capability", context.gpu.compute_capability}};
    if (std::find(gpus.begin(), gpus.end(), gpu) == gpus.end()) gpus.push_back(gpu);
  }
  const Process& process = trace.process;
  Json json{{"path", trace.path.string()}, {"id", std::format("{:016x}", trace.id)},
            {"program", process.program},  {"host", process.host},
            {"pid", process.pid},          {"preloaded", process.preloaded},
            {"driver", process.driver},    {"cuda_version", process.cuda_version},
            {"gpus", std::move(gpus)}};
  if (trace.part) json["gpu"] = trace.part->gpu.value;
  return json;
}

Json coverage_json(std::span<const Coverage> processes) {
  Json json{{"classes", Json::object()}, {"blind_spots", Json::array()}};
  for (const CheckClass check : all_values<CheckClass>()) {
    const auto state_in = [&](const Coverage& coverage) { return coverage[check]; };
    json["classes"][std::string(name_of(check))] =
        name_of(std::ranges::min(processes | std::views::transform(state_in)));
  }
  for (const Coverage& coverage : processes) {
    for (const auto& [kind, count, first, name] : coverage.blind_spots) {
      Json& spot = json["blind_spots"].emplace_back(Json{{"kind", name_of(kind)}});
      if (count != 0) spot["count"] = count;
      if (first) spot["first"] = first.value;
      if (!name.empty()) spot["name"] = name;
    }
  }
  return json;
}

Json json_report(const Trace& trace, Symbolizer& symbols, const Report& report) {
  Json findings = Json::array();
  for (const Finding& finding : report.findings) findings.push_back(finding_json(trace, symbols, finding));
  std::vector<std::string> notes = report.doubts;
  notes.insert(notes.end(), report.notes.begin(), report.notes.end());
  Json unproved = Json::array();
  for (const Unproved& open : report.unproved) {
    notes.push_back(note_text(trace, symbols, open));
    unproved.emplace_back(finding_json(trace, symbols, open.suspect))
        .update({{"resolution", open.is_refuted ? "refuted" : "undecided"}, {"reason", open.reason}});
  }
  Json json{{"verdict", name_of(report.verdict)},
            {"operations", report.operations},
            {"readbacks",
             {{"same", report.readbacks.same},
              {"differ", report.readbacks.differ},
              {"unstable", report.readbacks.unstable}}},
            {"findings", std::move(findings)},
            {"notes", notes},
            {"unproved", std::move(unproved)},
            {"trace", trace_json(trace)}};
  if (report.coverage) json["coverage"] = coverage_json({&*report.coverage, 1});
  for (const Finding& known : report.suppressed)
    json["suppressed"].push_back(finding_json(trace, symbols, known));
  for (const Finding& proved : report.proved)
    json["ids"]["proved"].push_back(finding_id(trace, symbols, proved));
  for (const Finding& open : report.undecided)
    json["ids"]["undecided"].push_back(finding_id(trace, symbols, open));
  for (const auto& [id, test, work, proved, undecided] :
       occurrences_in(trace, matchers_for(trace, symbols), report.proved, report.undecided)) {
    json["ids"]["by_test"].push_back(
        {{"id", id}, {"test", test}, {"work", work}, {"proved", proved}, {"undecided", undecided}});
  }
  if (!report.tool_output.empty()) json["tool_output"] = report.tool_output;
  if (report.runs) json["runs"] = *report.runs;
  if (report.replay_seconds) json["replay_seconds"] = *report.replay_seconds;
  return json;
}

}  // namespace culprit
