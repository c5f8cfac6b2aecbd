#include "report/html.h"

#include "base/printable.h"

namespace culprit {
namespace {

constexpr const char* style = R"(
:root { color-scheme: light dark; --ink: #1d2330; --faint: #5d6678; --line: #d5dae3; --paper: #fff; --shade: #f4f6f9;
        --bad: #c2272d; --bad-shade: #fdeceb; --good: #1c7243; --wait: #2a63c4; --unsure: #8f5a00; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e3e7ee; --faint: #9aa3b5; --line: #394150; --paper: #15181f; --shade: #1f242e;
          --bad: #ff8580; --bad-shade: #3a1f21; --good: #6fd29a; --wait: #82b1ff; --unsure: #f0bd5c; }
}
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 1180px;
       margin: 0 auto; padding: 20px 24px; overflow-wrap: anywhere; }
pre { white-space: pre-wrap; }
code, pre, .life td, .summary div, .source, .picture, .stack p { font: 13px/1.5 ui-monospace, "DejaVu Sans Mono", monospace; }
h1 { font-size: 21px; line-height: 1.35; margin: 0 0 12px; }
h2 { font-size: 12px; letter-spacing: .06em; text-transform: uppercase; color: var(--faint); margin: 20px 0 6px; }
article, footer { border-top: 1px solid var(--line); margin-top: 24px; padding-top: 20px; }
article:first-child { border: 0; margin: 0; padding: 0; }
.aside { color: var(--faint); } footer p { font-size: 13px; margin: 12px 0 0; } footer h2:first-child { margin-top: 0; }
.kind { color: var(--bad); } .clean { color: var(--good); } .unsure { color: var(--unsure); } h1 code { font-size: .9em; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 3px 16px; margin: 0; }
dt { color: var(--faint); } dd { margin: 0; } .advice { font-weight: 600; }
dd code { background: var(--shade); padding: 2px 6px; border-radius: 4px; user-select: all; }
.columns { display: flex; flex-wrap: wrap; gap: 0 32px; }
.columns > * { flex: 1 1 440px; min-width: 0; } .columns > :last-child { flex: 0 1 min-content; min-width: 260px; }
table { border-collapse: collapse; width: 100%; }
td { padding: 1px 10px 1px 0; vertical-align: top; } td:first-child { white-space: nowrap; }
.stack { background: var(--shade); border-radius: 6px; padding: 8px 12px; margin-bottom: 8px; }
.stack p { display: flex; justify-content: space-between; gap: 12px; margin: 0; }
.stack span { white-space: nowrap; overflow: hidden; text-overflow: ellipsis; }
.stack span:last-child { flex: none; max-width: 75%; } .stack details { font-size: 13px; }
summary { cursor: pointer; } .involved, summary b { color: var(--bad); } .stack .aside { font-size: 13px; }
.source { background: var(--paper); border-radius: 4px; margin: 4px 0; padding: 3px 0; color: var(--faint); }
.source div { display: flex; } .source span:first-child { flex: 0 0 4.5em; text-align: right; padding-right: 12px; }
.source code { white-space: pre-wrap; } .source .here { background: var(--bad-shade); color: var(--ink); }
.legend { font-size: 13px; } .key { display: inline-block; width: 30px; vertical-align: middle; }
.key.box { height: 10px; background: var(--bad-shade); border: 1px solid var(--bad); border-radius: 3px; }
.key.wait { border-top: 2px solid var(--wait); } .key.missing { border-top: 3px dashed var(--bad); }
.coverage { display: flex; flex-wrap: wrap; gap: 6px; margin-bottom: 8px; }
.coverage div { background: var(--shade); border-radius: 6px; padding: 4px 10px; }
.summary td { border-top: 1px solid var(--line); padding: 5px 14px 5px 0; } .summary td:nth-child(3) { width: 30%; }
.summary .process td, .process > summary { font-weight: 600; background: var(--shade); padding: 6px 10px; }
.summary .process td { white-space: normal; } details.process { margin-top: 16px; }
.process > summary + article { border: 0; margin: 0; }
.picture { overflow-x: auto; } svg text { fill: var(--ink); font-size: 12px; }
svg .faint { fill: var(--faint); } svg .lane { stroke: var(--line); stroke-width: 2; }
svg rect { fill: var(--shade); stroke: var(--line); }
svg .involved rect { fill: var(--bad-shade); stroke: var(--bad); stroke-width: 1.5; }
svg path { fill: none; stroke-width: 1.5; } svg path.wait { stroke: var(--wait); }
svg path.missing { stroke: var(--bad); stroke-width: 2.5; stroke-dasharray: 6 4; }
svg text.missing, svg polygon.missing { fill: var(--bad); font-weight: bold; } svg polygon.wait { fill: var(--wait); }
)";

}  // namespace

std::string escaped_for_html(std::string_view text) {
  std::string safe;
  for (const char letter : printable(text)) {
    const bool is_markup = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    safe += is_markup ? std::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return safe;
}

Html html_prose(std::string_view text) {
  Html prose;
  for (size_t open = 0, close = 0; (open = text.find('`')) != std::string_view::npos &&
                                   (close = text.find('`', open + 1)) != std::string_view::npos;) {
    prose += html("{}<code>{}</code>", text.substr(0, open), text.substr(open + 1, close - open - 1));
    text.remove_prefix(close + 1);
  }
  return prose += html("{}", text);
}

std::string html_page(std::string_view title, const Html& body) {
  return html(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
<title>culprit: {}</title>
<style>{}</style>
</head>
<body>
{}</body>
</html>
)",
              title, Html{style}, body)
      .markup;
}

}  // namespace culprit
