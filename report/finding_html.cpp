#include "report/finding_html.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/search.h"
#include "base/units.h"
#include "diagnose/describe.h"
#include "diagnose/kernel_lines.h"
#include "diagnose/names.h"
#include "diagnose/source_files.h"
#include "report/lanes_picture.h"
#include "report/life.h"
#include "report/next_steps.h"
#include "report/text_report.h"
#include "report/wrapping.h"

namespace culprit {
namespace {

// Each picture costs a few passes over the trace.
constexpr size_t most_pictures = 20;
constexpr size_t most_open_stacks = 4;
constexpr int lines_around = 2;
constexpr std::array<std::string_view, 4> leading_facts{"test", "fix", "library", next_step_label};

std::string_view meaning_of(Role role) {
  switch (role) {
    case Role::first: return "should finish before the second starts";
    case Role::second: return "nothing makes it wait for the first";
    case Role::guilty: return "the operation that goes wrong";
    case Role::candidate: return "was in flight at the fault";
    case Role::readback: return "the copy to the host that shows the difference";
    case Role::access: return "touches the bytes";
    case Role::copy: return "may still be reading the host's buffer";
    case Role::injected: return "culprit made it fail";
    case Role::delayed: return "culprit held it back";
    case Role::victim: return "reads what was written over its bytes";
    case Role::surfaced: return "the first call to return the error";
    case Role::echo: return "failed only because of the fault";
    case Role::free: return "gave the memory back";
    case Role::allocation: return "made the memory";
    case Role::carrier: return "brought the pointer to the device";
    case Role::witness: return "the first call that proves the copy complete";
    case Role::reuse: return "got the same bytes next";
    case Role::writer: return "last wrote the bad input";
    case Role::neighbour: break;
  }
  return "owns the bytes that were touched";
}

Html fact_html(std::string_view label, const Html& text) {
  const bool is_advice = label == "fix" || label == next_step_label;
  return html(R"(<dt>{}</dt><dd class="{}">{}</dd>)"
              "\n",
              label, is_advice ? "advice" : "fact", text);
}

Html frame_html(const SourceFrame& frame) {
  return html(R"(<p><span title="{}">{}</span> <span title="{}">{}</span></p>)", frame.source.function,
              function_text(frame), frame.source.file, frame.place());
}

Html excerpt_html(const Trace& trace, const SourceLine& place) {
  Html lines;
  for (const auto& [number, text] : source_excerpt(trace, place, lines_around)) {
    lines += html(R"(<div class="{}"><span>{}</span><code>{}</code></div>)",
                  number == place.line ? "here" : "near", number, text);
  }
  return lines.markup.empty() ? lines : html(R"(<div class="source">{}</div>)", lines);
}

Html stack_html(const Trace& trace, Symbolizer& symbols, const Involved& involved) {
  const Operation& operation = trace[involved.operation];
  const Origin origin = origin_of(trace, symbols, operation);
  const std::vector<const SourceFrame*> shown = frames_to_show(origin, involved.role);
  Html frames;
  for (const SourceFrame* frame : shown) {
    frames += frame_html(*frame);
    if (frame == origin.lead() && involved.role != Role::echo) frames += excerpt_html(trace, frame->source);
  }
  if (const std::string range = range_text(trace, operation); !range.empty())
    frames += html(R"(<div class="aside">{}</div>)", range);
  const std::vector<SourceFrame>& stack = symbols.stack(operation);
  if (shown.size() >= stack.size() && !origin.in_backward) return frames;
  Html all;
  for (const SourceFrame& frame : stack) all += frame_html(frame);
  const std::string route = is_essential(involved.role) ? route_text(origin) : "";
  return frames += html(R"(<details><summary class="aside">{}</summary>{}</details>)",
                        route.empty() ? std::format("all {} frames", stack.size()) : route, all);
}

Html stacks_html(const Trace& trace, Symbolizer& symbols, const Finding& finding) {
  Html stacks;
  for (size_t opened = 0; const Involved& involved : finding.operations) {
    const Operation& operation = trace[involved.operation];
    const bool matters =
        is_essential(involved.role) || involved.role == Role::free || involved.role == Role::witness;
    const bool open = matters && ++opened <= most_open_stacks;
    stacks += html(
        R"(<details class="stack"{}><summary><b>{}</b> <code title="{}">#{} {}</code> <span class="aside">{}</span></summary>{}</details>)",
        Html{open ? " open" : ""}, name_of(involved.role), clipped(full_name(trace, operation), 1000),
        operation.id, headline(trace, operation), lane_text(operation), stack_html(trace, symbols, involved));
  }
  return stacks.markup.empty() ? stacks : html("<h2>Stacks</h2>\n{}\n", stacks);
}

Html kernel_source_html(const Trace& trace, const Finding& finding) {
  Html cards;
  std::set<std::pair<std::string, int>> shown;
  for (const Instruction& instruction : finding.instructions) {
    const SourceLine place{.file = instruction.file, .line = instruction.line};
    const Html excerpt = shown.emplace(place.file, place.line).second ? excerpt_html(trace, place) : Html{};
    if (excerpt.markup.empty()) continue;
    cards += html(R"(<div class="stack"><p><span>{} by #{}</span> <span>{}</span></p>{}</div>)",
                  access_nouns.at(static_cast<size_t>(instruction.access)), instruction.launch,
                  instruction_place(place, instruction.offset), excerpt);
  }
  return cards.markup.empty() ? cards : html("<h2>Within the kernel</h2>\n{}\n", cards);
}

Html legend_html(const Finding& finding, const Neighbourhood& near) {
  Html rows =
      html(R"(<dt><span class="key box"></span></dt><dd>part of this report; time runs downwards</dd>)");
  if (!near.waits.empty())
    rows += html(R"(<dt><span class="key wait"></span></dt><dd>a wait that the program has</dd>)");
  if (near.missing_wait)
    rows += html(R"(<dt><span class="key missing"></span></dt><dd>the wait that it lacks</dd>)");
  std::set<Role> told;
  for (const Involved& involved : finding.operations) {
    if (told.insert(involved.role).second)
      rows += html("<dt>{}</dt><dd>{}</dd>", name_of(involved.role), meaning_of(involved.role));
  }
  return html(R"(<h2>Legend</h2><dl class="legend">{}</dl>)", rows);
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

Html FindingArticles::proved(const Finding& finding) {
  return article(html(R"(<span class="kind">{}:</span> {})", name_of(finding.kind), finding.summary), finding,
                 {});
}

Html FindingArticles::undecided(const Unproved& unproved) {
  const Finding& suspect = unproved.suspect;
  return article(
      html(R"(<span class="unsure">cannot tell:</span> {}: {})", name_of(suspect.kind), suspect.summary),
      suspect, fact_html("why", html_prose(unproved.reason)));
}

Html FindingArticles::article(const Html& heading, const Finding& finding, Html leading) {
  Html evidence;
  for (const Fact& fact : facts_of(trace_, symbols_, finding)) {
    const bool is_code = is_command(fact, finding);
    (contains(leading_facts, fact.label) && !is_code ? leading : evidence) +=
        fact_html(fact.label, is_code ? html("<code>{}</code>", fact.text) : html_prose(fact.text));
  }
  Html pictures;
  if (!finding.operations.empty() && ++pictures_ <= most_pictures) {
    if (!precedence_) precedence_.emplace(trace_.operations);
    const Neighbourhood near = neighbourhood_of(trace_, *precedence_, finding);
    pictures = html(R"(<h2>Streams and their waits</h2><div class="picture">{}</div>{})",
                    lanes_picture(trace_, symbols_, finding, near), legend_html(finding, near));
  }
  const std::optional<Life> life = pictures.markup.empty() ? std::nullopt : life_in(trace_, finding);
  return html(
      R"(<article><h1>{}</h1><dl>{}</dl><div class="columns"><div>{}{}{}</div><div>{}</div></div><h2>Evidence</h2><dl>{}</dl></article>)"
      "\n",
      heading, leading, stacks_html(trace_, symbols_, finding), kernel_source_html(trace_, finding),
      life ? life_html(trace_, symbols_, finding, *life) : Html{}, pictures, evidence);
}

Html doubt_article(std::string_view doubt, std::string_view next_step) {
  return html(R"(<article><h1><span class="unsure">cannot tell:</span> {}</h1><dl>{}</dl></article>)"
              "\n",
              html_prose(doubt),
              next_step.empty() ? Html{} : fact_html(next_step_label, html_prose(next_step)));
}

}  // namespace culprit
