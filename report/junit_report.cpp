#include "report/junit_report.h"

#include <algorithm>
#include <format>
#include <sstream>

#include "report/html.h"
#include "report/text_report.h"
#include "report/wrapping.h"
#include "verdict/tests.h"

namespace culprit {
namespace {

std::string case_name(const Trace& trace, const std::string& test, bool has_tests) {
  if (!test.empty()) return test;
  return trace.process.program + (has_tests ? " (outside its tests)" : "");
}

bool has_tests(const std::vector<TestRun>& runs) {
  return std::ranges::any_of(runs, [](const TestRun& run) { return !run.name.empty(); });
}

std::string message_for(const Report& report) {
  if (!report.findings.empty()) {
    const Finding& worst = report.findings.front();
    return std::format("{}: {}", name_of(worst.kind), worst.summary);
  }
  if (!report.doubts.empty()) return "cannot tell: " + report.doubts.front();
  if (report.unproved.empty() || report.unproved.front().is_refuted) return "cannot tell";
  const Unproved& open = report.unproved.front();
  return std::format("cannot tell: {}; {}", open.suspect.summary, open.reason);
}

// HTML's escaping is XML's too, and spells out each byte that XML forbids. It would also spell out a newline.
Html lines_of(const std::string& text) {
  Html lines;
  std::istringstream in(text);
  for (std::string line; std::getline(in, line);) lines += html("{}\n", line);
  return lines;
}

}  // namespace

void JunitReport::add(const Trace& trace, Symbolizer& symbols, const Ledger& ledger,
                      const std::function<bool(const Operation&)>& searched) {
  const std::vector<TestRun> runs = test_runs(trace, searched);
  const bool is_suite = has_tests(runs);
  Verdict worst = Verdict::clean;
  const auto add_result = [&](const std::string& test, const Ledger& share) {
    const Report report = worded(trace, share, &symbols);
    worst = std::max(worst, report.verdict);
    merge(case_name(trace, test, is_suite),
          {report.verdict, message_for(report), text_report(trace, symbols, report)});
  };
  for (const TestRun& run : runs) {
    const Ledger share = ledger_of(trace, ledger, run);
    if (run.was_searched || share.has_findings()) {
      add_result(run.name, share);
    } else if (run.last_work) {
      merge(case_name(trace, run.name, is_suite), {});
    }
  }
  // Whatever fails the process must show in the file.
  if (judge(ledger) > worst) add_result("", ledger);
}

void JunitReport::add_left_out(const Trace& trace) {
  const std::vector<TestRun> runs = test_runs(trace, [](const Operation&) { return false; });
  const bool is_suite = has_tests(runs);
  for (const TestRun& run : runs) {
    if (run.last_work) merge(case_name(trace, run.name, is_suite), {});
  }
}

void JunitReport::add_case(const std::string& name, Verdict verdict, const std::string& text) {
  const std::string whole = unwrapped(text);
  merge(name, {verdict, whole.substr(0, whole.find('\n')), text});
}

void JunitReport::doubt_those_that_passed(const std::string& doubt) {
  const std::string line = "cannot tell: " + doubt;
  for (auto& [name, result] : cases_) {
    if (result.verdict == Verdict::clean) result = {Verdict::inconclusive, line, line + '\n'};
  }
}

void JunitReport::merge(const std::string& name, const Case& result) {
  Case& known = cases_[name];
  if (result.verdict > known.verdict) {
    known = {result.verdict, result.message, result.text + known.text};
  } else {
    known.text += result.text;
  }
}

Verdict JunitReport::verdict() const {
  Verdict worst = Verdict::clean;
  for (const auto& [name, result] : cases_) worst = std::max(worst, result.verdict.value_or(worst));
  return worst;
}

std::string JunitReport::xml() const {
  Html cases;
  std::map<std::optional<Verdict>, size_t> counts;
  for (const auto& [name, result] : cases_) {
    ++counts[result.verdict];
    const Html text = lines_of(result.text);
    Html outcome = html("<system-out>{}</system-out>", text);
    if (!result.verdict) {
      outcome = html(R"(<skipped message="left out by --skip or --only"/>)");
    } else if (result.verdict == Verdict::found) {
      outcome = html(R"(<failure message="{}">{}</failure>)", result.message, text);
    } else if (result.verdict == Verdict::inconclusive) {
      outcome = html(R"(<error message="{}">{}</error>)", result.message, text);
    }
    cases += html("<testcase classname=\"culprit\" name=\"{}\">{}</testcase>\n", name, outcome);
  }
  const Html suite = html(
      "<testsuite name=\"culprit\" tests=\"{}\" failures=\"{}\" errors=\"{}\" "
      "skipped=\"{}\">\n{}</testsuite>\n",
      cases_.size(), counts[Verdict::found], counts[Verdict::inconclusive], counts[std::nullopt], cases);
  return std::format("{}{}</testsuites>\n", junit_opening, suite.markup);
}

}  // namespace culprit
