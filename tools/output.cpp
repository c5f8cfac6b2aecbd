#include "tools/output.h"

#include <iostream>

#include "base/timings.h"
#include "report/colour.h"
#include "report/html_report.h"
#include "report/json_report.h"
#include "report/standing_report.h"
#include "report/text_report.h"

namespace culprit {

ExitCode exit_code_for(Verdict verdict) {
  if (verdict == Verdict::found) return exit_found;
  return verdict == Verdict::inconclusive ? exit_cannot_tell : exit_clean;
}

JsonOutput::JsonOutput(const std::filesystem::path& path)
    : wants_text_(path != "-"), file_("--json", wants_text_ ? path : "") {}

void JsonOutput::write_json(const Json& json) const {
  write_text(
      [&](std::ostream& out) { out << json.dump(2, ' ', true, Json::error_handler_t::replace) << '\n'; });
}

void JsonOutput::write_text(const std::function<void(std::ostream&)>& write) const {
  wants_text_ ? file_.write(write) : write(std::cout);
}

int Output::deliver(const Ledger& ledger, const Standing* standing) {
  const Phase phase("writing reports");
  const Report report = worded(trace_, ledger, &symbols_);
  const std::string preface = standing != nullptr ? standing_text(trace_, symbols_, *standing) : "";
  if (wants_text()) print_report(preface + text_report(trace_, symbols_, report));
  if (wants_json()) {
    Json json = json_report(trace_, symbols_, report);
    if (standing != nullptr) json["process"] = standing_json(trace_, symbols_, *standing);
    write_json(json);
  }
  html_.write([&](std::ostream& out) {
    Html page = preface.empty() ? Html{} : html_lines(preface);
    page += html_report(trace_, symbols_, report);
    out << html_page(trace_.path.filename().string(), page);
  });
  return exit_code_for(report.verdict);
}

}  // namespace culprit
