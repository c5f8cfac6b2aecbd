#include "replay/analysis/trespasses.h"

#include "replay/model/territories.h"

namespace culprit {

void Trespasses::add(Suspect suspect) {
  for (const Span& span : suspect.bytes) current_.assign(span, true);
  const Territory landing = Territories(model_, model_.trace()[suspect.operation]).at(suspect.first_byte());
  if (landing.kind == Territory::Kind::owned && landing.owner->made_by != suspect.allocation)
    suspect.neighbour = landing.owner->made_by;
  suspect.is_trespass = !suspect.seen;
  all_.push_back(std::move(suspect));
}

void Trespasses::find_victim(const Operation& operation, const Access& access) {
  spoilt_.for_each(access.span, [&](const Span& common, size_t index) {
    Suspect& write = all_[index];
    if (current_.has_any(common) || (write.victim && write.victim != operation.id)) return;
    write.victim = operation.id;
    write.spoilt_bytes.push_back(common);
  });
}

void Trespasses::follow(const Operation& operation, std::span<const Access> accesses) {
  if (!spoilt_.empty()) {
    if (const Allocation* made = model_.memory().made_by(operation.id)) spoilt_.erase({made->range});
    for (const Access& access : accesses) {
      if (reads(access.kind)) find_victim(operation, access);
    }
    for (const auto& [span, kind] : accesses) {
      if (kind == AccessKind::write && !current_.has_any(span)) spoilt_.erase(span);
    }
  }
  for (; first_current_ < all_.size(); ++first_current_) {
    const Suspect& suspect = all_[first_current_];
    if (!suspect.is_trespass || !writes(suspect.access)) continue;
    for (const Span& span : suspect.bytes) {
      if (!spoilt_.has_any(span)) spoilt_.assign(span, first_current_);
    }
  }
  if (!current_.empty()) current_ = {};
}

void Trespasses::move_to(SuspectList& suspects) && {
  for (Suspect& suspect : all_) suspects.add(std::move(suspect));
}

}  // namespace culprit
