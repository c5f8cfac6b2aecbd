#include "tools/share/saved_findings.h"

#include "base/error.h"
#include "base/json_fields.h"
#include "base/units.h"
#include "diagnose/explain.h"
#include "replay/model/instruction_json.h"

namespace culprit {
namespace {

using json_fields::Json;

[[noreturn]] void damaged(const Trace& trace) {
  throw BadInput(std::format("cannot read {}: the findings inside it are damaged", trace.path.string()));
}

OpId operation_in(const Trace& trace, const Json& number, uint64_t least) {
  const OpId id{number.get<uint64_t>()};
  if (id.value < least || id.value > trace.operations.size()) damaged(trace);
  return id;
}

Json written(const ProvedFinding& proved) {
  const Finding& finding = proved.finding;
  Json json{{"kind", name_of(finding.kind)},    {"summary", finding.summary}, {"error", finding.error.value},
            {"reproduced", finding.reproduced}, {"count", finding.count},     {"fix", finding.fix},
            {"operations", Json::array()},      {"facts", Json::array()}};
  for (const auto& [role, operation, remark] : finding.operations)
    json["operations"].push_back({{"role", name_of(role)}, {"id", operation.value}, {"remark", remark}});
  for (const auto& [label, text, at] : finding.facts)
    json["facts"].push_back({{"label", label}, {"text", text}, {"at", at.value}});
  json["instructions"] = instructions_json(finding.instructions);
  if (proved.plan) json["plan"] = to_json(*proved.plan);
  return json;
}

ProvedFinding read(const Trace& trace, const Json& json, size_t number) {
  Finding finding{.kind = enum_named<FindingKind>(json.at("kind").get<std::string>(), "a kind of finding"),
                  .summary = json.at("summary"),
                  .error = Result{json.at("error").get<int32_t>()},
                  .reproduced = json.at("reproduced"),
                  .count = json.at("count"),
                  .fix = json.at("fix")};
  for (const Json& involved : json.at("operations")) {
    finding.operations.push_back({enum_named<Role>(involved.at("role").get<std::string>(), "a role"),
                                  operation_in(trace, involved.at("id"), 1), involved.at("remark")});
  }
  for (const Json& fact : json.at("facts"))
    finding.facts.push_back({fact.at("label"), fact.at("text"), operation_in(trace, fact.at("at"), 0)});
  finding.instructions = read_instructions(json.value("instructions", Json::array()));
  for (const Instruction& instruction : finding.instructions)
    operation_in(trace, instruction.launch.value, 1);
  if (!json.contains("plan")) return {finding};
  if (!trace.attachment(attached_no_data))
    finding.command = command_for("replay", trace, {"--finding", std::to_string(number)});
  return {finding, parse_plan(json["plan"].get<std::string>())};
}

}  // namespace

SavedFindings SavedFindings::from(const Report& report) {
  SavedFindings saved{.doubts = report.doubts, .notes = report.notes};
  for (const Finding& finding : report.findings) {
    saved.findings.push_back(
        {finding, finding.plan.empty() ? std::nullopt : std::optional(read_plan(finding.plan))});
  }
  for (const auto& [suspect, is_refuted, reason] : report.unproved) {
    (is_refuted ? saved.notes : saved.doubts)
        .push_back(std::format("{}: {}; {}", name_of(suspect.kind), suspect.summary, reason));
  }
  return saved;
}

std::optional<SavedFindings> SavedFindings::in(const Trace& trace) {
  const auto text = trace.attachment(attached_findings);
  if (!text) return std::nullopt;
  try {
    const Json json = json_fields::parse_json(*text);
    SavedFindings saved{
        .doubts = json.at("doubts"), .notes = json.at("notes"), .gpu = GpuId{json.value("gpu", 0U)}};
    for (const Json& finding : json.at("findings"))
      saved.findings.push_back(read(trace, finding, saved.findings.size() + 1));
    return saved;
  } catch (const Json::exception&) {
    damaged(trace);
  } catch (const BadInput&) {
    damaged(trace);
  }
}

std::string SavedFindings::text() const {
  Json json{{"findings", Json::array()}, {"doubts", doubts}, {"notes", notes}};
  for (const ProvedFinding& finding : findings) json["findings"].push_back(written(finding));
  if (gpu) json["gpu"] = gpu.value;
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

const ProvedFinding& SavedFindings::at(uint64_t number) const {
  if (number == 0 || number > findings.size()) {
    throw BadInput(
        std::format("--finding: the trace has {}", counted(findings.size(), "finding", "findings")));
  }
  return findings[number - 1];
}

}  // namespace culprit
