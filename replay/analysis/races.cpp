#include "replay/analysis/races.h"

namespace culprit {

std::vector<Suspect> RaceFinder::add(const Operation& operation, std::span<const Access> accesses) {
  std::erase_if(histories_, [&](const auto& entry) {
    return precedence_.known_complete_at(entry.second.last) < operation.entered;
  });

  std::map<OpId, Suspect> found;
  for (const auto& [stream, history] : histories_) {
    if (precedence_.ordered(history.last, operation.id)) continue;
    for (const Access& access : accesses) find_in(history, operation, access, found);
  }

  const Tick released = precedence_.released_at(operation.id);
  History& own = histories_[{operation.stream, released > issued_at(operation) ? released : Tick{}}];
  own.last = operation.id;
  for (const Access& access : accesses) {
    own.latest.at(static_cast<size_t>(access.kind)).assign(access.span, operation.id);
  }

  std::vector<Suspect> suspects;
  suspects.reserve(found.size());
  for (auto& [earlier, suspect] : found) suspects.push_back(std::move(suspect));
  return suspects;
}

void RaceFinder::find_in(const History& history, const Operation& operation, const Access& access,
                         std::map<OpId, Suspect>& found) const {
  for (size_t index = 0; index < history.latest.size(); ++index) {
    const auto kind = static_cast<AccessKind>(index);
    if (history.latest[index].empty() || !conflict(kind, access.kind)) continue;
    history.latest[index].for_each(access.span, [&](const Span& common, OpId earlier) {
      // A host function can hold the earlier one back until the later one is complete.
      if (precedence_.ordered(earlier, operation.id) || precedence_.ordered(operation.id, earlier)) return;
      Suspect& suspect =
          found.try_emplace(earlier, Suspect{FindingKind::race, operation.id, access.kind, earlier, kind})
              .first->second;
      if (suspect.access == access.kind && suspect.other_access == kind) suspect.bytes.push_back(common);
    });
  }
}

void RaceFinder::forget(Range range) {
  for (auto& [stream, history] : histories_) {
    for (SpanMap<OpId>& latest : history.latest) {
      if (!latest.empty()) latest.erase({range});
    }
  }
}

void RaceFinder::forget_if(Range range, const std::function<bool(OpId)>& is_over) {
  std::vector<Span> over;
  for (auto& [stream, history] : histories_) {
    for (SpanMap<OpId>& latest : history.latest) {
      over.clear();
      latest.for_each({range}, [&](const Span& bytes, OpId user) {
        if (is_over(user)) over.push_back(bytes);
      });
      for (const Span& bytes : over) latest.erase(bytes);
    }
  }
}

}  // namespace culprit
