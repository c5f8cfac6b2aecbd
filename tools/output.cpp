#include "tools/output.h"

#include <iostream>

#include "base/timings.h"
#include "report/html_report.h"
#include "report/json_report.h"
#include "report/text_report.h"

namespace culprit {

ExitCode exit_code_for(Verdict verdict) {
  if (verdict == Verdict::found) return exit_found;
  return verdict == Verdict::inconclusive ? exit_cannot_tell : exit_clean;
}

JsonOutput::JsonOutput(const std::filesystem::path& path)
    : wants_text_(path != "-"), file_("--json", wants_text_ ? path : "") {}

void JsonOutput::write_json(const Json& json) const {
  const auto write = [&](std::ostream& out) {
    out << json.dump(2, ' ', true, Json::error_handler_t::replace) << '\n';
  };
  wants_text_ ? file_.write(write) : write(std::cout);
}

int Output::deliver(const Ledger& ledger) {
  const Phase phase("writing reports");
  const Report report = worded(trace_, ledger);
  if (wants_text()) std::cout << text_report(trace_, symbols_, report) << std::flush;
  if (wants_json()) write_json(json_report(trace_, symbols_, report));
  html_.write([&](std::ostream& out) {
    out << html_page(trace_.path.filename().string(), html_report(trace_, symbols_, report));
  });
  return exit_code_for(report.verdict);
}

}  // namespace culprit
