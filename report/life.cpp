#include "report/life.h"

#include <algorithm>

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
  if (!life.made || !trace[life.made].is<Alloc, Block>()) return std::nullopt;
  const auto* alloc = trace[life.made].as<Alloc>();
  const Range range = alloc != nullptr ? alloc->range : trace[life.made].as<Block>()->range;
  for (const Operation& operation : std::span(trace.operations).subspan(life.made.value)) {
    if (!operation.succeeded()) continue;
    const auto* free = operation.as<Free>();
    const auto* tensor = alloc == nullptr ? operation.as<Block>() : nullptr;
    if ((free != nullptr && free->address == range.begin) ||
        (tensor != nullptr && (tensor->event != Block::Event::made) && tensor->range.begin == range.begin)) {
      life.freed = operation.id;
      break;
    }
    if (names(operation, range)) life.uses.push_back(operation.id);
  }
  return life;
}

}  // namespace culprit
