#include "report/lanes_picture.h"

#include <algorithm>

#include "diagnose/describe.h"
#include "diagnose/names.h"
#include "diagnose/origin.h"

namespace culprit {
namespace {

constexpr int box_width = 180;
constexpr int box_height = 24;
constexpr int lane_width = box_width + 44;
constexpr int row_height = 33;
constexpr int skip_height = 15;
constexpr int heading_height = 26;
constexpr size_t longest_label = 23;

struct Point {
  int x = 0;
  int y = 0;
};

std::string label_of(const Trace& trace, Symbolizer& symbols, const Operation& operation) {
  std::string name = familiar_name(trace, symbols, operation);
  if (!name.starts_with("aten::")) name = unqualified_name(trace, operation);
  if (operation.is<EventCall>()) name = details(trace, operation);
  if (const auto* block = operation.as<Block>())
    name = std::format("{} {}", kind_name(operation), block->event == Block::Event::made ? "made" : "freed");
  const std::string label = std::format("#{} {}", operation.id, name);
  return label.size() <= longest_label ? label : label.substr(0, longest_label - 1) + "…";
}

// Between two boxes, given by their centres. It runs down beside the first, and along the row of the second,
// which has no other box.
Html arrow(Point from, Point to, std::string_view kind, int clearance) {
  const int direction = from.x < to.x ? 1 : -1;
  const int start = from.x + direction * box_width / 2;
  const int tip = to.x - direction * box_width / 2;
  const int base = tip - direction * 8;
  const int row = to.y - 4;
  return html(R"(<path class="{}" d="M{} {} H{} V{} H{}"/><polygon class="{}" points="{},{} {},{} {},{}"/>)",
              kind, start, from.y + 7, start + direction * clearance, row, base, kind, tip, row, base,
              row - 4, base, row + 4);
}

}  // namespace

Html lanes_picture(const Trace& trace, Symbolizer& symbols, const Finding& finding,
                   const Neighbourhood& near) {
  std::map<StreamId, int> lanes;
  for (const OpId id : near.operations) lanes[lane_of(trace[id])];
  for (int index = 0; auto& [stream, x] : lanes) x = box_width / 2 + 2 + index++ * lane_width;

  std::map<OpId, Point> centres;
  Html boxes;
  int y = heading_height;
  for (OpId last; const OpId id : near.operations) {
    const Operation& operation = trace[id];
    const int x = lanes.at(lane_of(operation));
    if (last && id.value > last.value + 1) {
      boxes += html(R"(<text class="faint" x="2" y="{}">⋮ {} more</text>)", y + 7, id.value - last.value - 1);
      y += skip_height;
    }
    const bool involved = std::ranges::count(finding.operations, id, &Involved::operation) != 0;
    boxes += html(R"(<g class="{}"><title>{} {}</title><rect x="{}" y="{}" width="{}" height="{}" rx="4"/>)"
                  R"(<text x="{}" y="{}">{}</text></g>)",
                  involved ? "involved" : "near", headline(trace, operation), details(trace, operation),
                  x - box_width / 2, y, box_width, box_height, x - box_width / 2 + 7, y + 16,
                  label_of(trace, symbols, operation));
    centres[id] = {x, y + box_height / 2};
    y += row_height;
    last = id;
  }

  Html lines;
  for (const auto [stream, x] : lanes) {
    lines += html(
        R"(<text x="{}" y="14" text-anchor="middle">{}</text><line class="lane" x1="{}" x2="{}" y1="20" y2="{}"/>)",
        x, stream ? std::format("stream {}", stream) : "host", x, x, y);
  }
  for (const Edge wait : near.waits) lines += arrow(centres.at(wait.from), centres.at(wait.to), "wait", 22);
  if (near.missing_wait) {
    const Point from = centres.at(near.missing_wait->from);
    const Point to = centres.at(near.missing_wait->to);
    boxes += arrow(from, to, "missing", 11);
    boxes +=
        html(R"(<text class="missing" x="{}" y="{}" text-anchor="{}">missing wait</text>)",
             from.x + (from.x < to.x ? 1 : -1) * (box_width / 2 + 4), to.y, from.x < to.x ? "end" : "start");
  }
  const int width = static_cast<int>(lanes.size() - 1) * lane_width + box_width + 4;
  return html(R"(<svg role="img" aria-label="Streams and their waits" width="{}" height="{}">{}{}</svg>)",
              width, y, lines, boxes);
}

}  // namespace culprit
