#include "replay/analysis/bounds.h"

#include <algorithm>

#include "base/search.h"

namespace culprit {
namespace {

using Kind = Territory::Kind;

// What left one block.
struct Overrun {
  std::vector<Access> accesses;
  // It wrote past the end, or where nobody lives, which needs no experiment.
  bool is_certain = false;
};

// A stray write says more than the read that went with it.
Suspect suspect_for(OpId operation, const Allocation& home, const Overrun& overrun) {
  Suspect suspect{.kind = FindingKind::out_of_bounds,
                  .operation = operation,
                  .allocation = home.made_by,
                  .seen = overrun.is_certain};
  for (const AccessKind kind : {AccessKind::write, AccessKind::atomic, AccessKind::read}) {
    suspect.access = kind;
    for (const Access& access : overrun.accesses) {
      if (access.kind == kind) suspect.bytes.push_back(access.span);
    }
    if (!suspect.bytes.empty()) break;
  }
  return suspect;
}

class LaunchBounds {
 public:
  LaunchBounds(const Model& model, const Operation& launch, const Footprint& footprint,
               std::span<const Visit> visits)
      : launch_(launch),
        territories_(model, launch),
        footprint_(footprint),
        visits_(visits),
        homes_(visits.size()) {
    for (size_t index = 0; index < visits.size(); ++index) homes_[index] = home_of(index);
  }

  bool has_left_home(size_t visit) const { return homes_[visit] != nullptr; }

  void report(Trespasses& found) const {
    std::map<const Allocation*, Overrun> by_home;
    for (size_t index = 0; index < visits_.size(); ++index) {
      if (homes_[index] == nullptr) continue;
      const Visit& visit = visits_[index];
      Overrun& overrun = by_home[homes_[index]];
      const bool runs_on = index != 0 && visit.runs_on_from(visits_[index - 1]);
      for (const Access& access : beyond_atomic_word(visit, *homes_[index])) {
        overrun.accesses.push_back(access);
        overrun.is_certain |= writes(access.kind) && (runs_on || visit.territory.is_nobodys());
      }
    }
    for (const auto& [home, overrun] : by_home) {
      if (!overrun.accesses.empty()) found.add(suspect_for(launch_.id, *home, overrun));
    }
  }

 private:
  // What the launch left to make this visit. Null if it has a right to be there.
  const Allocation* home_of(size_t index) const {
    const Visit& visit = visits_[index];
    if (const Jump* jump = first_with(footprint_.jumps, visit.territory.range, &Jump::into))
      return territories_.at(jump->from).owner;
    const Visit* before = index != 0 ? &visits_[index - 1] : nullptr;
    const auto home_before = [&] {
      return homes_[index - 1] != nullptr ? homes_[index - 1] : before->territory.owner;
    };
    if (visit.territory.kind == Kind::gap) {
      const bool runs_on =
          before != nullptr && before->territory.kind == Kind::padding && visit.runs_on_from(*before);
      return runs_on && !visit.is_led && visit.territory.is_nobodys() ? home_before() : nullptr;
    }
    if (visit.territory.kind != Kind::padding) return nullptr;
    if (visit.is_led) return visit.territory.owner;
    // A pointer that a node loads may be to a block that was made after the capture.
    if (is_private_to_graphs(*visit.territory.owner)) return nullptr;
    if (before != nullptr && before->territory.owner == visit.territory.owner) return home_before();
    const Visit* next = index + 1 < visits_.size() ? &visits_[index + 1] : nullptr;
    const bool is_underrun = next != nullptr && next->territory.range.begin == visit.territory.range.end();
    return is_underrun ? next->territory.owner : visit.territory.owner;
  }

  static std::vector<Access> beyond_atomic_word(const Visit& visit, const Allocation& home) {
    const auto word = rest_of_atomic_word(home, visit.accesses);
    if (!word) return visit.accesses;
    const Span beyond{{word->range.end(), UINT64_MAX - word->range.end().value}};
    std::vector<Access> accesses;
    for (const auto& [span, kind] : visit.accesses) {
      if (const auto bytes = intersection(span, beyond)) accesses.push_back({*bytes, kind});
    }
    return accesses;
  }

  const Operation& launch_;
  Territories territories_;
  const Footprint& footprint_;
  std::span<const Visit> visits_;
  std::vector<const Allocation*> homes_;
};

// The driver checks a copy against its allocation, and knows nothing of blocks. Gives whether the
// region needs no further check.
bool check_region(const Model& model, const Operation& operation, const Region& region, AccessKind kind,
                  Trespasses& found) {
  const Range extent = region.extent();
  // A pool may clear or save all its memory at once.
  if (const Allocation* all = model.memory().allocations().before(operation.id).live_at(extent.begin);
      all != nullptr && all->pool && all->range == extent)
    return true;
  const Territory home = region.on_device() ? Territories(model, operation).at(region.address) : Territory{};
  if (home.kind != Kind::owned || !home.owner->pool || extent.end() <= home.owner->range.end()) return false;
  const Address end = home.owner->range.end();
  const Range last_row = region.has_padding() ? region.row(region.height - 1) : extent;
  const Address first = std::max(end, last_row.begin);
  found.add(
      suspect_for(operation.id, *home.owner, {{{{{first, extent.end() - first}}, kind}}, writes(kind)}));
  return true;
}

}  // namespace

void find_overruns(const Model& model, const Footprints& footprints, const Operation& operation,
                   std::vector<Visit>& visits, Trespasses& found) {
  if (operation.is<Launch>()) {
    const LaunchBounds bounds(model, operation, footprints.of(operation.id), visits);
    bounds.report(found);
    std::vector<Visit> rest;
    for (size_t index = 0; index < visits.size(); ++index) {
      if (!bounds.has_left_home(index)) rest.push_back(std::move(visits[index]));
    }
    visits = std::move(rest);
    return;
  }
  // The copies with which culprit restores memory have no call, and take no heed of blocks.
  bool accounted_for = !operation.api && !operation.in_graph;
  if (const auto* memset = operation.as<Memset>(); memset != nullptr && !accounted_for)
    accounted_for = check_region(model, operation, memset->to, AccessKind::write, found);
  if (const auto* copy = operation.as<Copy>(); copy != nullptr && !accounted_for) {
    for (const Transfer& transfer : copy->transfers) {
      accounted_for |= check_region(model, operation, transfer.to, AccessKind::write, found) ||
                       check_region(model, operation, transfer.from, AccessKind::read, found);
    }
  }
  std::erase_if(visits, [&](const Visit& visit) { return accounted_for || !visit.is_led; });
}

std::optional<Span> rest_of_atomic_word(const Allocation& owner, std::span<const Access> accesses) {
  const Address end = owner.range.end();
  const Span rest{{end, rounded_out(owner.range, sizeof(uint32_t)).end() - end}};
  const auto updates_it = [&](const Access& access) {
    return access.kind == AccessKind::atomic && intersection(access.span, rest);
  };
  return rest.range.size != 0 && std::ranges::any_of(accesses, updates_it) ? std::optional(rest)
                                                                           : std::nullopt;
}

}  // namespace culprit
