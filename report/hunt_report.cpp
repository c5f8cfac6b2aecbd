#include "report/hunt_report.h"

#include <algorithm>

#include "base/printable.h"
#include "report/html_report.h"
#include "report/identity.h"
#include "report/text_report.h"

namespace culprit {

void HuntReport::add(const Model& model, Symbolizer& symbols, const Report& report,
                     const std::function<bool(const Operation&)>& checked) {
  const Trace& trace = model.trace();
  parts_.push_back({std::format("{} (process {})", trace.path.string(), trace.process.pid),
                    text_report(trace, symbols, report), report.verdict(),
                    json_report(trace, symbols, report), html_report(trace, symbols, report)});
  if (!report.doubts.empty()) return;
  std::set<Site> seen;
  for (const Operation& operation : model.operations()) {
    if (model.runs(operation.id) && seen.insert(site_of(operation)).second && checked(operation)) {
      sites_checked_.insert(lasting_name(trace, symbols, operation));
    }
  }
}

void HuntReport::add_live(const Trace& trace, Symbolizer& symbols, const Report& report, bool absorbed) {
  live_ = {"the live program", absorbed ? "" : text_report(trace, symbols, report),
           absorbed ? Verdict::clean : report.verdict(), json_report(trace, symbols, report),
           html_report(trace, symbols, report)};
}

void HuntReport::add_doubt(const std::string& doubt) { doubts_.push_back(doubt); }
void HuntReport::add_note(const std::string& note) { notes_.push_back(note); }

void HuntReport::verify(const Verification& verification) {
  verified_ = verification.judge(json(), sites_checked_);
}

Verdict HuntReport::verdict() const {
  const auto any_part = [&](Verdict verdict) {
    return std::ranges::find(parts_, verdict, &Part::verdict) != parts_.end() ||
           (live_ && live_->verdict == verdict);
  };
  if (any_part(Verdict::found)) return Verdict::found;
  const bool unverified = verified_ && std::ranges::any_of(*verified_, [](const auto& result) {
                            return result.status != Verification::Status::fixed;
                          });
  return unverified || !doubts_.empty() || any_part(Verdict::inconclusive) ? Verdict::inconclusive
                                                                           : Verdict::clean;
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
  Html page;
  const std::vector<const Part*> parts = shown();
  // A clean process must not be the first thing seen of a hunt that cannot tell.
  if (parts.empty() || parts.front()->verdict != verdict()) page += html_verdict(verdict());
  if (verdict() != Verdict::found) page += html_lines(closing());
  for (const Part* part : parts) page += part->page;
  if (verdict() == Verdict::found) page += html_lines(closing());
  return page;
}

std::string HuntReport::closing() const {
  std::string text = doubts_text(verdict(), doubts_);
  for (const std::string& note : notes_) text += std::format("note: {}\n", printable(note));
  for (const auto& [id, summary, status, reason] : verified_.value_or(std::vector<Verification::Result>{})) {
    text += printable(std::format("{}: {}, {}{}{}", Verification::status_name(status), id, summary,
                                  reason.empty() ? "" : "; ", reason)) +
            '\n';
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
  }
  if (live_) {
    json["live"] = {{"verdict", live_->json["verdict"]},
                    {"runs", live_->json.value("runs", 0)},
                    {"findings", live_->json["findings"]}};
  }
  for (const auto& [id, summary, status, reason] : verified_.value_or(std::vector<Verification::Result>{})) {
    json["verified"].push_back(
        {{"id", id}, {"status", Verification::status_name(status)}, {"reason", reason}});
  }
  return json;
}

}  // namespace culprit
