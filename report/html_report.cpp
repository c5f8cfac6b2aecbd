#include "report/html_report.h"

#include <algorithm>
#include <ranges>
#include <sstream>

#include "base/printable.h"
#include "base/units.h"
#include "capture_format/test_names.h"
#include "diagnose/describe.h"
#include "diagnose/names.h"
#include "report/lanes_picture.h"
#include "report/life.h"
#include "report/text_report.h"

namespace culprit {
namespace {

// Each picture costs a few passes over the trace.
constexpr size_t most_pictures = 20;
constexpr size_t most_open_stacks = 4;

Html facts_html(const Trace& trace, Symbolizer& symbols, const Finding& finding) {
  Html rows;
  for (const Fact& fact : facts_of(trace, symbols, finding)) {
    rows += html("<dt>{}</dt><dd>{}</dd>\n", fact.label,
                 is_command(fact, finding) ? html("<code>{}</code>", fact.text) : html("{}", fact.text));
  }
  return html("<dl>\n{}</dl>\n", rows);
}

Html frame_html(const SourceFrame& frame) {
  return html(R"(<p><span title="{}">{}</span> <span title="{}">{}</span></p>)", frame.source.function,
              frame.source.function, frame.source.file, frame.place());
}

Html stacks_html(const Trace& trace, Symbolizer& symbols, const Finding& finding) {
  Html stacks;
  for (size_t index = 0; const Involved& involved : finding.operations) {
    const Operation& operation = trace[involved.operation];
    const std::vector<SourceFrame>& stack = symbols.stack(operation);
    const std::vector<const SourceFrame*> shown =
        frames_to_show(origin_of(trace, symbols, operation), involved.role);
    Html frames;
    for (const SourceFrame* frame : shown) frames += frame_html(*frame);
    if (const auto ranges = ranges_of(trace, operation); !ranges.empty())
      frames += html("<p><span>in range</span> <span>{}</span></p>", ranges);
    if (shown.size() < stack.size()) {
      Html all;
      for (const SourceFrame& frame : stack) all += frame_html(frame);
      frames +=
          html(R"(<details><summary class="aside">all {} frames</summary>{}</details>)", stack.size(), all);
    }
    const bool open =
        ++index <= most_open_stacks && (is_essential(involved.role) || involved.role == Role::free);
    stacks += html(R"(<details class="stack"{}><summary><b>{}</b> <code>#{} {}</code></summary>{}</details>)",
                   Html{open ? " open" : ""}, name_of(involved.role), operation.id,
                   headline(trace, operation), frames);
  }
  return html("<h2>Stacks</h2>\n{}\n", stacks);
}

Html life_html(const Trace& trace, Symbolizer& symbols, const Finding& finding, const Life& life) {
  std::map<OpId, std::string_view> shown;
  if (!life.uses.empty()) shown = {{life.uses.front(), "used"}, {life.uses.back(), "used"}};
  for (const Involved& involved : finding.operations) shown[involved.operation] = name_of(involved.role);
  shown[life.made] = "made";
  if (life.freed) shown[life.freed] = "freed";

  Html rows;
  auto next_use = life.uses.begin();
  for (const auto [id, what] : shown) {
    const auto place = std::lower_bound(next_use, life.uses.end(), id);
    if (place != next_use) {
      rows += html(R"(<tr class="aside"><td></td><td colspan="2">⋮ {}</td></tr>)",
                   counted(static_cast<uint64_t>(place - next_use), "more use", "more uses"));
    }
    next_use = std::upper_bound(place, life.uses.end(), id);
    const SourceFrame* caller = origin_of(trace, symbols, trace[id]).lead();
    const bool involved = std::ranges::any_of(finding.operations, [id = id](const Involved& part) {
      return part.operation == id && is_essential(part.role);
    });
    rows +=
        html(R"(<tr class="{}"><td>{}</td><td>#{} {}</td><td>{}</td></tr>)", involved ? "involved" : "near",
             what, id, unqualified_name(trace, trace[id]), caller != nullptr ? caller->place() : "");
  }
  if (!life.freed) rows += html(R"(<tr class="aside"><td colspan="3">not freed in this trace</td></tr>)");
  return html(R"(<h2>The allocation's life</h2><code class="aside">{}</code><table class="life">{}</table>)",
              details(trace, trace[life.made]), rows);
}

}  // namespace

Html html_verdict(Verdict verdict) {
  const char* heading = verdict == Verdict::clean      ? "Clean"
                        : verdict == Verdict::no_fault ? "No fault"
                                                       : "Cannot tell";
  return html(R"(<article><h1 class="{}">{}</h1></article>)", verdict <= Verdict::no_fault ? "clean" : "kind",
              heading);
}

Html html_lines(std::string_view text) {
  Html block;
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) block += html("{}\n", line);
  return html("<pre>{}</pre>\n", block);
}

Html html_report(const Trace& trace, Symbolizer& symbols, const Report& report) {
  Html page;
  std::optional<Precedence> precedence;
  for (size_t index = 0; const Finding& finding : report.findings) {
    Html picture;
    Html life;
    if (++index <= most_pictures && !finding.operations.empty()) {
      if (!precedence) precedence.emplace(trace.operations);
      picture = html(R"(<h2>Streams and their waits</h2><div class="picture">{}</div>)",
                     lanes_picture(trace, finding, neighbourhood_of(trace, *precedence, finding)));
      if (const auto found = life_in(trace, finding)) life = life_html(trace, symbols, finding, *found);
    }
    page += html(
        R"(<article><h1><span class="kind">{}:</span> {}</h1>{}<div class="columns"><div>{}{}</div><div>{}</div></div></article>)",
        name_of(finding.kind), finding.summary, facts_html(trace, symbols, finding), picture, life,
        stacks_html(trace, symbols, finding));
  }
  if (report.findings.empty()) page += html_verdict(report.verdict);
  std::string origin = std::format("{}: {}, process {} on {}", trace.path.string(), trace.process.program,
                                   trace.process.pid, trace.process.host);
  if (!trace.contexts.empty()) origin += "; " + describe(trace.contexts.begin()->second.gpu, trace.process);
  page += html("\n<footer>{}{}</footer>\n", html_lines(closing_text(trace, symbols, report)),
               html_lines(printable(origin)));
  return page;
}

}  // namespace culprit
