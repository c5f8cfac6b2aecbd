#include "report/verification.h"

#include <algorithm>

#include "base/error.h"
#include "base/json_fields.h"

namespace culprit {

std::vector<Verification::Earlier> Verification::read_findings(const Json& list) {
  std::vector<Earlier> findings;
  for (const Json& finding : list) {
    Earlier& earlier =
        findings.emplace_back(Earlier{finding.at("id"), finding.at("kind"), finding.at("summary")});
    for (const Json& operation : finding.at("operations")) {
      if (operation.contains("site")) earlier.sites.push_back(operation["site"]);
    }
  }
  return findings;
}

std::filesystem::path Verification::report_at(const std::filesystem::path& given) {
  return std::filesystem::is_directory(given) ? given / "report.json" : given;
}

Verification::Verification(const std::filesystem::path& report) {
  const std::filesystem::path path = report_at(report);
  try {
    const MappedFile file(path);
    const Json json =
        json_fields::parse_json({reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size()});
    findings_ = read_findings(json.at("findings"));
    if (findings_.empty()) throw BadInput("it has no findings to verify");
  } catch (const Json::exception&) {
    throw BadInput(std::format("--verify: {} is not a JSON report of culprit's", path.string()));
  } catch (const BadInput& problem) {
    throw BadInput(std::format("--verify: cannot use {}: {}", path.string(), problem.what()));
  }
}

std::vector<Verification::Result> Verification::judge(const Json& report,
                                                      const std::set<std::string>& sites) const {
  const std::vector<Earlier> now = read_findings(report.at("findings"));
  const std::vector<Earlier> unproved = read_findings(report.at("unproved"));

  std::vector<Result> results;
  for (const Earlier& earlier : findings_) {
    Result& result = results.emplace_back(Result{earlier.id, earlier.summary, Status::not_exercised});
    // Inlining or a stripped build changes the id, but not the kernels.
    const auto is_same = [&](const Earlier& found) {
      return found.id == earlier.id || (found.kind == earlier.kind && found.sites == earlier.sites);
    };
    const auto missing =
        std::ranges::find_if(earlier.sites, [&](const std::string& site) { return !sites.contains(site); });
    if (std::ranges::any_of(now, is_same)) {
      result.status = Status::still_there;
    } else if (std::ranges::any_of(unproved, is_same)) {
      result.reason = "it is still a suspect, though this run gave no evidence against it";
    } else if (missing != earlier.sites.end()) {
      result.reason = *missing + " did not run, or its process could not be checked in full";
    } else if (!earlier.sites.empty()) {
      result.status = Status::fixed;
    }
  }
  return results;
}

std::string_view Verification::status_name(Status status) {
  return std::array{"still there", "fixed", "not exercised"}.at(static_cast<size_t>(status));
}

}  // namespace culprit
