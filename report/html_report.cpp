#include "report/html_report.h"

#include <algorithm>
#include <array>
#include <sstream>

#include "base/search.h"
#include "base/units.h"
#include "diagnose/describe.h"
#include "diagnose/identity.h"
#include "report/coverage_text.h"
#include "report/finding_html.h"
#include "report/next_steps.h"
#include "report/text_report.h"

namespace culprit {
namespace {

// Of undecided suspects with an article, and of the other suspects with a line.
constexpr size_t most_suspects = 20;
constexpr uint64_t least_for_a_summary = 3;

std::string_view style_of(Verdict verdict) {
  return verdict == Verdict::found ? "kind" : verdict == Verdict::inconclusive ? "unsure" : "clean";
}

Html summary_row(Verdict verdict, std::string_view word, std::string_view what, const Html& where = {}) {
  return html(R"(<tr><td class="{}">{}</td><td>{}</td><td>{}</td></tr>)"
              "\n",
              style_of(verdict), word, html_prose(what), where);
}

// Its tests, and the user's lines.
Html whereabouts(const Trace& trace, Symbolizer& symbols, const Finding& finding) {
  constexpr size_t most_places = 4;
  std::vector<std::string> places;
  for (const Fact& fact : finding.facts) {
    if (fact.label == "test") places.push_back(fact.text);
  }
  for (const Involved& involved : finding.operations) {
    if (!is_essential(involved.role) || places.size() >= most_places) continue;
    const SourceFrame* lead = origin_of(trace, symbols, trace[involved.operation]).lead();
    if (lead != nullptr && !contains(places, lead->place())) places.push_back(lead->place());
  }
  Html lines;
  for (const std::string& place : places) lines += html("<div>{}</div>", place);
  return lines;
}

Html coverage_html(const Coverage& coverage) {
  // In the order of Coverage::State.
  constexpr std::array states{std::pair("unsure", "could not run"), std::pair("clean", "checked"),
                              std::pair("aside", "left out"), std::pair("aside", "not in this release")};
  Html classes;
  for (const CheckClass check : all_values<CheckClass>()) {
    const auto [style, words] = states.at(static_cast<size_t>(coverage[check]));
    classes += html(R"(<div><b>{}</b> <span class="{}">{}</span></div>)", name_of(check), style, words);
  }
  Html spots;
  for (const BlindSpot& spot : coverage.blind_spots)
    spots += html("<dt>not checked</dt><dd>{}</dd>\n", blind_spot_text(spot));
  return html(R"(<h2>Coverage</h2><div class="coverage">{}</div><dl>{}</dl>)"
              "\n",
              classes, spots);
}

// All that has no article.
Html notes_html(const Trace& trace, Symbolizer& symbols, const Report& report) {
  Html rows;
  const auto add = [&](std::string_view label, std::string_view text) {
    rows += html("<dt>{}</dt><dd>{}</dd>\n", label, html_prose(text));
  };
  if (report.verdict == Verdict::found) {
    for (const std::string& doubt : report.doubts) add("note", doubt);
  }
  for (const std::string& note : report.notes) add("note", note);
  size_t listed = 0;
  for (size_t index = 0; const Unproved& unproved : report.unproved) {
    if ((++index > most_suspects || unproved.is_refuted) && ++listed <= most_suspects)
      add(unproved.is_refuted ? "refuted" : "undecided", note_text(trace, symbols, unproved));
  }
  if (listed > most_suspects)
    add("note", std::format("{} more suspects are in the JSON report", listed - most_suspects));
  for (const Finding& known : report.suppressed)
    add("suppressed", std::format("{}, {}", finding_id(trace, symbols, known), known.summary));
  return rows.markup.empty() ? rows : html("<h2>Notes</h2><dl>\n{}</dl>\n", rows);
}

Html footer_html(const Trace& trace, Symbolizer& symbols, const Report& report) {
  std::string origin = std::format("{}: {}, process {} on {}", trace.path.string(), trace.process.program,
                                   trace.process.pid, trace.process.host);
  if (!trace.contexts.empty()) origin += "; " + describe(trace.contexts.begin()->second.gpu, trace.process);
  return html(R"(<footer>{}{}<p class="aside">{}</p><p class="aside">{}</p></footer>)"
              "\n",
              report.coverage ? coverage_html(*report.coverage) : Html{}, notes_html(trace, symbols, report),
              totals_text(report), origin);
}

Html summary_html(Verdict verdict, std::span<const PagePart* const> parts,
                  std::span<const std::string> doubts) {
  uint64_t findings = 0;
  uint64_t open_questions = doubts.size();
  uint64_t clean = 0;
  Html rows;
  for (const std::string& doubt : doubts) rows += summary_row(Verdict::inconclusive, "cannot tell", doubt);
  for (const PagePart* part : parts) {
    findings += part->findings;
    open_questions += part->open_questions;
    if (part->verdict <= Verdict::no_fault) {
      ++clean;
      continue;
    }
    if (parts.size() > 1) rows += html(R"(<tr class="process"><td colspan="3">{}</td></tr>)", part->process);
    rows += part->rows;
  }
  if (parts.size() <= 1 && findings + open_questions < least_for_a_summary) return {};
  std::string counts = counted(findings, "finding", "findings");
  if (open_questions != 0) counts += ", " + counted(open_questions, "open question", "open questions");
  if (parts.size() > 1) counts += std::format("; {} of {} processes clean", clean, parts.size());
  const char* word = verdict == Verdict::found          ? "Found"
                     : verdict == Verdict::inconclusive ? "Cannot tell"
                                                        : "Clean";
  return html(R"(<article><h1><span class="{}">{}:</span> {}</h1><table class="summary">{}</table></article>)"
              "\n",
              style_of(verdict), word, counts, rows);
}

}  // namespace

Html html_verdict(Verdict verdict) {
  const char* heading = verdict == Verdict::clean      ? "Clean"
                        : verdict == Verdict::no_fault ? "No fault"
                                                       : "Cannot tell";
  return html(R"(<article><h1 class="{}">{}</h1></article>)", style_of(verdict), heading);
}

Html html_lines(std::string_view text) {
  Html block;
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) block += html("{}\n", line);
  return text.empty() ? block : html("<pre>{}</pre>\n", block);
}

PagePart page_part(const Trace& trace, Symbolizer& symbols, const Report& report, std::string process) {
  PagePart part{report.verdict, std::move(process), report.findings.size()};
  FindingArticles articles(trace, symbols);
  for (const Finding& finding : report.findings) {
    part.rows += summary_row(Verdict::found, name_of(finding.kind), finding.summary,
                             whereabouts(trace, symbols, finding));
    part.body += articles.proved(finding);
  }
  for (const std::string& doubt : report.doubts) {
    if (report.verdict == Verdict::found) break;
    const std::string* step = value_at(report.next_steps, doubt);
    ++part.open_questions;
    part.rows += summary_row(Verdict::inconclusive, "cannot tell", doubt);
    part.body += doubt_article(doubt, step != nullptr ? *step : "");
  }
  for (size_t index = 0; const Unproved& unproved : report.unproved) {
    if (unproved.is_refuted) continue;
    ++part.open_questions;
    if (++index > most_suspects) continue;
    const Finding& suspect = unproved.suspect;
    part.rows += summary_row(Verdict::inconclusive, "cannot tell",
                             std::format("{}: {}", name_of(suspect.kind), suspect.summary),
                             whereabouts(trace, symbols, suspect));
    part.body += articles.undecided(unproved);
  }
  if (report.verdict == Verdict::found && report.findings.empty()) {
    part.rows += summary_row(Verdict::found, "found", "the same as in a process above");
  } else if (part.body.markup.empty()) {
    part.body = html_verdict(report.verdict);
  }
  if (report.verdict <= Verdict::no_fault) part.body += html("<p>{}</p>", html_prose(report.conclusion));
  part.body += footer_html(trace, symbols, report);
  return part;
}

Html html_of_parts(Verdict verdict, std::span<const PagePart* const> parts,
                   std::span<const std::string> doubts, std::string_view closing) {
  const bool found = verdict == Verdict::found;
  Html page = summary_html(verdict, parts, found ? doubts.first(0) : doubts);
  for (const std::string& doubt : found ? doubts.first(0) : doubts)
    page += doubt_article(doubt, next_step(in_words(doubt)));
  // A clean process must not be the first thing seen of a hunt that cannot tell.
  if (page.markup.empty() && (parts.empty() || parts.front()->verdict != verdict))
    page = html_verdict(verdict);
  if (!found) page += html_lines(closing);
  for (const PagePart* part : parts) {
    if (parts.size() == 1 && part->verdict == verdict) {
      page += part->body;
    } else {
      page +=
          html(R"(<details class="process"{}><summary>{} <span class="{}">{}</span></summary>{}</details>)"
               "\n",
               Html{part->verdict > Verdict::no_fault ? " open" : ""}, part->process, style_of(part->verdict),
               part->verdict == Verdict::inconclusive ? "cannot tell" : name_of(part->verdict), part->body);
    }
  }
  if (found) page += html_lines(doubts_text(verdict, doubts) + std::string(closing));
  return page;
}

Html html_report(const Trace& trace, Symbolizer& symbols, const Report& report) {
  const PagePart part = page_part(trace, symbols, report, trace.path.string());
  return html_of_parts(report.verdict, std::array{&part}, {}, "");
}

}  // namespace culprit
