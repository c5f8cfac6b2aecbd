#include "report/earlier_report.h"

#include <format>

#include "base/error.h"
#include "base/json_fields.h"
#include "base/mapped_file.h"

namespace culprit {
namespace {

using json_fields::Json;

std::set<BlindSpot::Kind> blind_spots_in(const Json& report) {
  std::set<BlindSpot::Kind> kinds;
  const Json spots = report.value("coverage", Json::object()).value("blind_spots", Json::array());
  for (const Json& spot : spots) {
    kinds.insert(enum_named<BlindSpot::Kind>(spot.at("kind").get<std::string>(), "a blind spot"));
  }
  return kinds;
}

EarlierFinding read_finding(const Json& finding) {
  EarlierFinding earlier{
      {finding.at("id"), enum_named<FindingKind>(finding.at("kind").get<std::string>(), "a kind of finding")},
      finding.at("summary")};
  for (const Json& operation : finding.at("operations")) {
    if (!operation.contains("site")) continue;
    earlier.identity.sites.push_back(
        {operation["site"], operation.value("callers", std::set<std::string>{})});
    earlier.lacks_callers |= !operation.contains("callers") &&
                             operation.value("stack", Json()).dump().find(".py:") != std::string::npos;
  }
  return earlier;
}

auto read_report(std::string_view flag, const std::filesystem::path& report, const auto& read) {
  const std::filesystem::path path = report_at(report);
  try {
    const MappedFile file(path);
    return read(
        json_fields::parse_json({reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size()}));
  } catch (const Json::exception&) {
    throw BadInput(std::format("{}: {} is not a JSON report of culprit's", flag, path.string()));
  } catch (const BadInput& problem) {
    throw BadInput(std::format("{}: cannot use {}: {}", flag, path.string(), problem.what()));
  }
}

}  // namespace

std::filesystem::path report_at(const std::filesystem::path& given) {
  return std::filesystem::is_directory(given) ? given / "report.json" : given;
}

std::vector<EarlierFinding> read_earlier_findings(const std::filesystem::path& report) {
  return read_report("--verify", report, [](const Json& json) {
    std::vector<EarlierFinding> findings;
    for (const Json& finding : json.at("findings"))
      findings.emplace_back(read_finding(finding)).blind_spots = blind_spots_in(json);
    if (findings.empty()) throw BadInput("it has no findings to verify");
    return findings;
  });
}

ReportBaseline read_baseline(const std::filesystem::path& report) {
  return read_report("--baseline", report, [](const Json& json) {
    const Json ids = json.value("ids", Json::object());
    auto proved = ids.value("proved", std::set<std::string>{});
    // An older release wrote no `ids`.
    for (const Json& finding : json.at("findings")) proved.insert(finding.at("id").get<std::string>());
    std::vector<Occurrence> occurrences;
    for (const Json& one : ids.value("by_test", Json::array()))
      occurrences.push_back(
          {one.at("id"), one.at("test"), one.at("work"), one.at("proved"), one.at("undecided")});
    return ReportBaseline(std::move(proved), ids.value("undecided", std::set<std::string>{}), occurrences);
  });
}

std::string reason_text(const EarlierFinding& earlier, const Verified& verified) {
  using enum Verified::Why;
  switch (verified.why) {
    case none: break;
    case still_a_suspect: return "it is still a suspect, though this run gave no evidence against it";
    case did_not_run: {
      std::string callers;
      for (const std::string& caller : verified.site.callers)
        callers += (callers.empty() ? " from " : ", ") + caller;
      return std::format("{} did not run{}", verified.site.name, callers);
    }
    case class_not_checked: {
      const auto check = class_of(earlier.identity.kind);
      return std::format("{} could not be checked there", check ? name_of(*check) : "some classes");
    }
    case not_in_full: return "its process could not be checked in full";
    case needs_live: return "only live runs that pass can show it gone; add --live N";
    case old_report: return "the earlier report does not say which lines led to it";
  }
  return {};
}

}  // namespace culprit
