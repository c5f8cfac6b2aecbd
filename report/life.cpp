#include "report/life.h"

#include <algorithm>

#include "capture_format/memory/timeline.h"

namespace culprit {
namespace {

bool names(const Operation& operation, Range range) {
  if (const auto* memset = operation.as<Memset>()) return memset->to.extent().overlaps(range);
  if (const auto* launch = operation.as<Launch>())
    return std::ranges::any_of(argument_words(*launch), [&](Address word) { return range.contains(word); });
  const auto* copy = operation.as<Copy>();
  return copy != nullptr && std::ranges::any_of(copy->transfers, [&](const Transfer& transfer) {
           return transfer.from.extent().overlaps(range) || transfer.to.extent().overlaps(range);
         });
}

}  // namespace

std::optional<Life> life_in(const Trace& trace, const Finding& finding) {
  Life life{with_role(finding, Role::allocation)};
  for (const Fact& fact : finding.facts) {
    if (!life.made) life.made = fact.at;
  }
  if (!life.made) return std::nullopt;
  const MemoryTimeline memory(trace.operations);
  const Allocation* allocation = memory.made_by(life.made);
  if (allocation == nullptr) return std::nullopt;
  life.freed = allocation->released_by;
  for (const Operation& operation : std::span(trace.operations).subspan(life.made.value)) {
    if (operation.id == life.freed) break;
    if (operation.succeeded() && names(operation, allocation->range)) life.uses.push_back(operation.id);
  }
  return life;
}

}  // namespace culprit
