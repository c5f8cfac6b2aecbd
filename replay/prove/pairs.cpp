#include "replay/prove/pairs.h"

#include <algorithm>

#include "replay/analysis/races.h"
#include "replay/model/schedule.h"

namespace culprit {
namespace {

constexpr uint64_t largest_flag = 64;

bool is_flag(const Region& region) { return region.space == Space::pinned && region.bytes() <= largest_flag; }

bool was_measured(const Footprints* footprints, OpId id) {
  return footprints != nullptr && id <= footprints->last_measured && id != footprints->faulted;
}

// A kernel may write its results and a flag in one buffer, or a flag for each block.
bool writes_host_memory(const Model& model, const Footprint& footprint) {
  return std::ranges::any_of(footprint.accesses, [&](const Access& access) {
    return writes(access.kind) && model.is_host_address(access.span.first());
  });
}

bool may_signal_host(const Model& model, const Footprints* footprints, const Operation& operation) {
  if (const auto* memset = operation.as<Memset>()) return is_flag(memset->to);
  if (const auto* copy = operation.as<Copy>()) {
    return std::ranges::any_of(copy->transfers, is_flag, &Transfer::to);
  }
  if (!operation.is<Launch>()) return false;
  if (was_measured(footprints, operation.id) && footprints->without_sanitizer.empty()) {
    return writes_host_memory(model, footprints->of(operation.id));
  }
  return model.reaches_host_memory(operation.id);
}

}  // namespace

OpId possible_signal(const Model& model, const Footprints* footprints, OpId first, OpId second) {
  for (OpId id = first; id < second; ++id.value) {
    const bool follows = model.runs(id) && is_work(model.trace()[id]) &&
                         (id == first || model.precedence().ordered(first, id));
    if (follows && may_signal_host(model, footprints, model.trace()[id])) return id;
  }
  return {};
}

bool host_may_poll(const Model& model) {
  return std::ranges::any_of(model.operations(), [&](const Operation& operation) {
    return model.runs(operation.id) && may_signal_host(model, nullptr, operation);
  });
}

Overlap overlap_of(const Model& model, const Footprints* footprints, OpId one, OpId other) {
  const Trace& trace = model.trace();
  const bool both_kernels = trace[one].is<Launch>() && trace[other].is<Launch>();
  if (!was_measured(footprints, one) || !was_measured(footprints, other)) {
    return both_kernels ? Overlap::maybe_atomics : Overlap::conflict;
  }

  std::array<SpanMap<bool>, 5> touched;
  for (const Access& access : footprints->accesses_of(model, trace[one])) {
    touched.at(static_cast<size_t>(access.kind)).assign(access.span, true);
  }
  const bool atomics_unseen = both_kernels && !footprints->without_sanitizer.empty();
  Overlap overlap = Overlap::none;
  for (const Access& access : footprints->accesses_of(model, trace[other])) {
    for (size_t index = 0; index < touched.size(); ++index) {
      const auto kind = static_cast<AccessKind>(index);
      if (!(writes(kind) || writes(access.kind)) || !touched[index].has_any(access.span)) continue;
      if (atomics_unseen && writes(kind) && writes(access.kind)) return Overlap::maybe_atomics;
      overlap = std::max(overlap, conflict(kind, access.kind) ? Overlap::conflict : Overlap::only_atomics);
    }
  }
  return overlap;
}

std::vector<Wait> waits_between_sites(const Model& model, OpId first, OpId second) {
  const Site first_site = site_of(model.trace()[first]);
  const Site second_site = site_of(model.trace()[second]);
  std::vector<Wait> waits{{second, first}};
  // In each stream, the latest operation from the first site that the host does not know to be complete.
  std::map<StreamId, OpId> pending;
  for (const Operation& operation : model.operations()) {
    if (!model.runs(operation.id) || !is_queued(operation)) continue;
    const Site site = site_of(operation);
    if (site == second_site) {
      std::erase_if(pending, [&](const auto& entry) {
        return model.precedence().known_complete_at(entry.second) < operation.entered;
      });
      for (const auto [stream, earlier] : pending) {
        const Wait wait{operation.id, earlier};
        if (wait != waits.front() && !model.precedence().ordered(earlier, operation.id)) {
          waits.push_back(wait);
        }
      }
    }
    if (site == first_site) pending[operation.stream] = operation.id;
  }
  if (!schedule(model, {.waits = waits})) waits.resize(1);
  return waits;
}

}  // namespace culprit
