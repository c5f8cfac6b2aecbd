#include "report/hunt_report.h"

#include <algorithm>

#include "base/printable.h"
#include "base/search.h"
#include "base/units.h"
#include "diagnose/identity.h"
#include "report/earlier_report.h"
#include "report/text_report.h"
#include "report/wrapping.h"

namespace culprit {
namespace {

// An id leaves out lines, so two bugs in one function may share it.
std::string merge_key(const Json& finding) {
  std::string key = finding["id"];
  for (const Json& operation : finding["operations"]) {
    if (!operation.contains("site")) continue;
    for (const Json& frame : operation["stack"]) key += '\n' + frame.get<std::string>();
  }
  return key;
}

}  // namespace

HuntReport::Part HuntReport::part_for(std::string heading, const Trace& trace, Symbolizer& symbols,
                                      const Report& report) {
  PagePart page = page_part(trace, symbols, report, heading);
  return {std::move(heading), text_report(trace, symbols, report), report.verdict,
          json_report(trace, symbols, report), std::move(page)};
}

CheckedAgain& HuntReport::keep(const Trace& trace, Symbolizer& symbols, const Ledger& ledger) {
  CheckedAgain& again = checked_again_.emplace_back(CheckedAgain{ledger});
  for (const Entry& entry : ledger.entries)
    again.identities.push_back(identity_of(trace, symbols, entry.finding));
  return again;
}

void HuntReport::add(const Model& model, Symbolizer& symbols, const Ledger& ledger,
                     const std::function<bool(const Operation&)>& checked) {
  const Trace& trace = model.trace();
  Report report = worded(trace, ledger, &symbols);
  if (merges_) merge_findings(trace, symbols, report);
  processes_.insert(trace.path);
  const std::string gpu = trace.part ? std::format(", GPU {}", trace.part->gpu) : "";
  parts_.push_back(part_for(std::format("{} (process {}{})", trace.path.string(), trace.process.pid, gpu),
                            trace, symbols, report));
  if (test_cases_) test_cases_->add(trace, symbols, ledger, checked);
  coverages_.push_back(ledger.coverage.value_or(Coverage(available_checks())));
  if (to_verify_.empty()) return;
  CheckedAgain& again = keep(trace, symbols, ledger);
  std::set<Site> seen;
  for (const Operation& operation : model.operations()) {
    if (model.runs(operation.id) && seen.insert(site_of(operation)).second && checked(operation)) {
      again.sites.insert(whole_call_site_of(trace, symbols, operation));
    }
  }
}

void HuntReport::merge_findings(const Trace& trace, Symbolizer& symbols, Report& report) {
  const std::string path = trace.path.string();
  std::erase_if(report.findings, [&](const Finding& finding) {
    const Json json = finding_json(trace, symbols, finding);
    auto& [id, traces] = merged_[merge_key(json)];
    id = json["id"];
    if (!contains(traces, path)) traces.push_back(path);
    if (traces.front() == path) return false;
    report.notes.push_back(std::format("this process has {} too, as told under {}", id, traces.front()));
    return true;
  });
}

void HuntReport::add_left_out(const Trace& trace) {
  if (test_cases_) test_cases_->add_left_out(trace);
}

void HuntReport::add_live(const Trace& trace, Symbolizer& symbols, const Ledger& ledger, bool absorbed) {
  live_ = part_for("the live program", trace, symbols, worded(trace, ledger, &symbols));
  if (!to_verify_.empty()) keep(trace, symbols, ledger);
  if (!absorbed) return;
  live_->text.clear();
  live_->verdict = Verdict::clean;
}

void HuntReport::add_lost_process(const std::string& doubt) {
  add_doubt(doubt);
  has_lost_process_ = true;
}

void HuntReport::add_doubt(const std::string& doubt) { doubts_.push_back(doubt); }
void HuntReport::add_note(const std::string& note) { notes_.push_back(note); }

Verdict HuntReport::verdict() const {
  const bool all_fixed = std::ranges::all_of(to_verify_, [&](const EarlierFinding& earlier) {
    return verify(earlier, checked_again_).status == Verified::Status::fixed;
  });
  Verdict verdict = all_fixed && doubts_.empty() && !parts_.empty() ? Verdict::clean : Verdict::inconclusive;
  for (const Part* part : shown()) verdict = std::max(verdict, part->verdict);
  return verdict;
}

std::vector<const HuntReport::Part*> HuntReport::shown() const {
  std::vector<const Part*> parts;
  parts.reserve(parts_.size() + 1);
  for (const Part& part : parts_) parts.push_back(&part);
  if (live_ && !live_->text.empty()) parts.push_back(&*live_);
  std::ranges::stable_partition(parts, [](const Part* part) { return part->verdict == Verdict::found; });
  return parts;
}

std::string HuntReport::text() const {
  std::string text;
  const std::vector<const Part*> parts = shown();
  for (const Part* part : parts)
    text += parts.size() == 1 ? part->text : std::format("== {}\n{}\n", printable(part->heading), part->text);
  return text + closing();
}

Html HuntReport::page() const {
  std::vector<const PagePart*> pages;
  for (const Part* part : shown()) pages.push_back(&part->page);
  return html_of_parts(verdict(), pages, doubts_, closing_notes());
}

std::string HuntReport::junit() const {
  JunitReport cases = test_cases_.value_or(JunitReport());
  if (has_lost_process_) cases.doubt_those_that_passed("a process was not checked, and may be this test's");
  if (live_ && !live_->text.empty()) cases.add_case(live_->heading, live_->verdict, live_->text);
  if (!doubts_.empty() || verdict() > cases.verdict())
    cases.add_case("the whole run", Verdict::inconclusive, closing());
  return cases.xml();
}

std::string HuntReport::closing() const { return doubts_text(verdict(), doubts_) + closing_notes(); }

std::string HuntReport::closing_notes() const {
  std::string text;
  for (const auto& [key, merged] : merged_) {
    text += std::format("{} is in {} of {}\n", merged.id, merged.traces.size(),
                        counted(processes_.size(), "process", "processes"));
  }
  text += labelled("note", notes_);
  for (const EarlierFinding& earlier : to_verify_) {
    const Verified verified = verify(earlier, checked_again_);
    const std::string reason = reason_text(earlier, verified);
    text += wrapped("", std::format("{}: {}, {}{}{}", name_of(verified.status), earlier.identity.id,
                                    earlier.summary, reason.empty() ? "" : "; ", reason));
  }
  return text;
}

Json HuntReport::json() const {
  uint64_t operations = 0;
  Json readbacks{{"same", 0}, {"differ", 0}, {"unstable", 0}};
  Json findings = Json::array();
  Json notes = doubts_;
  Json unproved = Json::array();
  Json traces = Json::array();
  for (const Part* told : shown()) {
    if (live_ && told == &*live_) continue;
    const Part& part = *told;
    operations += part.json["operations"].get<uint64_t>();
    for (const auto& [key, count] : part.json["readbacks"].items()) {
      readbacks[key] = readbacks[key].get<uint64_t>() + count.get<uint64_t>();
    }
    for (const Json& finding : part.json["findings"]) {
      findings.emplace_back(finding)["trace"] = part.json["trace"]["path"];
      if (merges_) findings.back()["traces"] = merged_.at(merge_key(finding)).traces;
    }
    notes.insert(notes.end(), part.json["notes"].begin(), part.json["notes"].end());
    unproved.insert(unproved.end(), part.json["unproved"].begin(), part.json["unproved"].end());
    traces.emplace_back(part.json["trace"])["verdict"] = part.json["verdict"];
  }
  for (const std::string& note : notes_) notes.push_back(note);
  if (live_) {
    notes.insert(notes.end(), live_->json["notes"].begin(), live_->json["notes"].end());
    if (live_->verdict == Verdict::found)
      findings.emplace_back(live_->json["findings"][0])["trace"] = live_->json["trace"]["path"];
  }
  Json json{{"verdict", name_of(verdict())},
            {"operations", operations},
            {"readbacks", readbacks},
            {"findings", findings},
            {"notes", notes},
            {"unproved", unproved},
            {"traces", traces}};
  for (const Part* part : shown()) {
    for (const Json& known : part->json.value("suppressed", Json::array()))
      json["suppressed"].push_back(known);
    const Json ids = part->json.value("ids", Json::object());
    for (const auto& [ending, list] : ids.items()) {
      for (const Json& id : list) json["ids"][ending].push_back(id);
    }
  }
  if (live_) {
    json["live"] = {{"verdict", live_->json["verdict"]},
                    {"runs", live_->json.value("runs", 0)},
                    {"findings", live_->json["findings"]}};
  }
  if (!coverages_.empty()) json["coverage"] = coverage_json(coverages_);
  for (const EarlierFinding& earlier : to_verify_) {
    const Verified verified = verify(earlier, checked_again_);
    json["verified"].push_back({{"id", earlier.identity.id},
                                {"status", name_of(verified.status)},
                                {"reason", reason_text(earlier, verified)}});
  }
  return json;
}

}  // namespace culprit
