// Races between a chained launch and the kernels that it may overtake. A replay runs them one after the
// other, so only a local experiment can show the other order.

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "base/search.h"
#include "replay/analysis/freed_blocks.h"
#include "replay/model/chains.h"
#include "replay/prove/provers.h"
#include "replay/prove/touched.h"

namespace culprit {
namespace {

using Early = Link::Early;

// For each pair of call sites. Libraries rightly load before their wait, in thousands of launches.
constexpr int most_split = 4;

// From what probe::around_wait marks: the bytes that a launch stores to before its wait, and those that it
// loads only then. An experiment gives its bytes to every load, so one that is repeated after the wait cannot
// be tried.
std::vector<Access> early_accesses(const Footprint& marked) {
  SpanMap<bool> loaded;
  for (const auto& [span, kind] : marked.accesses) {
    if (kind == AccessKind::read) loaded.assign(span, true);
  }
  for (const auto& [span, kind] : marked.accesses) {
    if (kind == AccessKind::write) loaded.erase(span);
  }
  std::vector<Access> early;
  for (const auto& [span, kind] : marked.accesses) {
    if (kind == AccessKind::atomic) early.push_back({span, AccessKind::write});
    if (kind == AccessKind::read)
      loaded.for_each(span, [&](const Span& bytes, bool) { early.push_back({bytes, AccessKind::read}); });
  }
  return early;
}

class ChainSearch {
 public:
  ChainSearch(Investigation& investigation, const std::function<bool(OpId)>& in_scope)
      : investigation_(investigation),
        model_(investigation.model()),
        footprints_(investigation.control().measurement().footprints),
        chains_(model_),
        suspects_(model_.trace()) {
    for (const Operation& operation : model_.operations()) {
      if (!footprints_.has(operation.id)) continue;
      for (const OpId first : chains_.overtaken_by(operation)) {
        if (in_scope(first) || in_scope(operation.id)) consider(first, operation.id);
      }
    }
  }

  std::vector<SuspectGroup> finish() && {
    if (!to_split_.empty()) split_at_waits();
    if (!unchecked_.empty()) {
      investigation_.ledger().coverage->blind_spots.push_back(
          {BlindSpot::Kind::chained_launches, unchecked_.size(), *unchecked_.begin()});
    }
    return std::move(suspects_).groups();
  }

 private:
  // One for each way in which these accesses of the second conflict with the first.
  std::vector<Suspect> conflicts(OpId first, OpId second, std::span<const Access> accesses) {
    const bool exposes_reads = chains_.link_of(first).exposes_reads;
    // An early store may be followed by a late one, which would win in any order.
    const bool may_lose_writes = chains_.link_of(second).early != Early::some;
    std::map<std::pair<AccessKind, AccessKind>, std::vector<Span>> shared;
    Touched(accesses).for_each_shared(
        footprints_.of(first).accesses, [&](const Span& bytes, AccessKind later, AccessKind earlier) {
          if (is_assumed(later) || is_assumed(earlier) || !conflict(earlier, later)) return;
          if (writes(earlier) ? reads(later) || may_lose_writes : exposes_reads)
            shared[{later, earlier}].push_back(bytes);
        });
    std::vector<Suspect> found;
    found.reserve(shared.size());
    for (auto& [kinds, bytes] : shared) {
      Suspect race{FindingKind::race, second, kinds.first, first, kinds.second, {}, std::move(bytes)};
      race.is_before_wait = true;
      found.push_back(with_owners(model_.memory(), std::move(race)));
    }
    return found;
  }

  bool may_order_themselves(OpId first, OpId second) {
    return chains_.link_of(second).may_use_flags &&
           (chains_.link_of(first).may_use_flags ||
            contains(footprints_.of(first).accesses, AccessKind::atomic, &Access::kind));
  }

  void consider(OpId first, OpId second) {
    const Early early = chains_.link_of(second).early;
    if (early == Early::none) return;
    if (!footprints_.without_sanitizer.empty()) {
      unchecked_.insert(second);
      return;
    }
    std::vector<Suspect> found = conflicts(first, second, footprints_.of(second).accesses);
    const bool is_blind = footprints_.of(second).partly_blind;
    if (is_blind) unchecked_.insert(second);
    if (found.empty() || (is_blind && early != Early::all)) return;
    if (early == Early::unknown || may_order_themselves(first, second) ||
        (early == Early::some &&
         ++splits_[{site_of(model_.trace()[first]), site_of(model_.trace()[second])}] > most_split)) {
      unchecked_.insert(second);
    } else if (early == Early::some) {
      to_split_[second].push_back(first);
    } else {
      for (Suspect& suspect : found) suspects_.add(std::move(suspect));
    }
  }

  void split_at_waits() {
    task::Measure measure;
    for (const auto& [second, firsts] : to_split_) measure.around_waits.push_back(second);
    Plan plan = probe_plan(investigation_.control().plan());
    plan.task = std::move(measure);
    const Footprints marked = footprints_under(investigation_.bench(), plan);
    for (const auto& [second, firsts] : to_split_) {
      if (!marked.has(second) || marked.of(second).partly_blind) {
        unchecked_.insert(second);
        continue;
      }
      // The whole footprint leaves out the loads of what the launch itself has written.
      std::vector<Access> early;
      Touched(early_accesses(marked.of(second)))
          .for_each_shared(footprints_.of(second).accesses,
                           [&](const Span& bytes, AccessKind own, AccessKind any) {
                             if (own == any) early.push_back({bytes, own});
                           });
      for (const OpId first : firsts) {
        for (Suspect& suspect : conflicts(first, second, early)) suspects_.add(std::move(suspect));
      }
    }
  }

  Investigation& investigation_;
  const Model& model_;
  const Footprints& footprints_;
  Chains chains_;
  SuspectList suspects_;
  // The launches of which only some accesses are early, each with those that it conflicts with as a whole.
  std::map<OpId, std::vector<OpId>> to_split_;
  std::map<std::pair<Site, Site>, int> splits_;
  std::set<OpId> unchecked_;
};

}  // namespace

void find_races_in_chains(Investigation& investigation, const std::function<bool(OpId)>& in_scope) {
  const std::vector<SuspectGroup> found = ChainSearch(investigation, in_scope).finish();
  if (found.empty()) return;
  std::vector<const SuspectGroup*> groups;
  groups.reserve(found.size());
  for (const SuspectGroup& group : found) groups.push_back(&group);
  const std::vector<LocalResult> results = try_locally(investigation, groups);

  // One wait mends every race of its kernel.
  std::set<KernelId> accused;
  for (size_t index = 0; index < found.size(); ++index) {
    const Suspect& suspect = found[index].instances.front();
    const uint64_t count = found[index].instances.size();
    const KernelId kernel = investigation.model().trace()[suspect.operation].as<Launch>()->kernel;
    const auto& [open, refuted] = results[index];
    if (open.empty()) {
      investigation.leave(suspect, count, refuted);
    } else if (accused.contains(kernel)) {
      investigation.leave(suspect, count, Undecided{Undecided::Why::behind_finding});
    } else if (conclude_locally(investigation, open.front(), count)) {
      accused.insert(kernel);
    }
  }
}

}  // namespace culprit
