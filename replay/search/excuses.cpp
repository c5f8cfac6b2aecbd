#include "replay/search/excuses.h"

#include <algorithm>

#include "replay/model/schedule.h"

namespace culprit {
namespace {

constexpr uint64_t largest_flag = 64;

bool is_flag(const Region& region) { return region.space == Space::pinned && region.bytes() <= largest_flag; }

bool may_signal_host(const Model& model, const Operation& operation) {
  if (const auto* memset = operation.as<Memset>()) return is_flag(memset->to);
  if (const auto* copy = operation.as<Copy>())
    return std::ranges::any_of(copy->transfers, is_flag, &Transfer::to);
  return model.reaches_host_memory(operation.id);
}

bool same_site(const Operation& one, const Operation& other) {
  if (one.stack != other.stack || one.api != other.api || one.body.index() != other.body.index())
    return false;
  return !one.is<Launch>() || one.as<Launch>()->kernel == other.as<Launch>()->kernel;
}

}  // namespace

OpId possible_signal(const Model& model, OpId first, OpId second) {
  for (OpId id = first; id < second; ++id.value) {
    if (model.runs(id) && may_signal_host(model, model.trace()[id]) &&
        (id == first || model.precedence().ordered(first, id)))
      return id;
  }
  return {};
}

std::vector<Wait> waits_between_sites(const Model& model, OpId first, OpId second) {
  const Trace& trace = model.trace();
  std::vector<Wait> waits{{second, first}};
  OpId latest_first;
  for (const Operation& operation : model.operations()) {
    if (!model.runs(operation.id) || !is_queued(operation)) continue;
    if (latest_first && operation.id != second && same_site(operation, trace[second]) &&
        !model.precedence().ordered(latest_first, operation.id)) {
      waits.push_back({operation.id, latest_first});
    }
    if (same_site(operation, trace[first])) latest_first = operation.id;
  }
  if (!schedule(model, {.waits = waits})) waits.resize(1);
  return waits;
}

}  // namespace culprit
