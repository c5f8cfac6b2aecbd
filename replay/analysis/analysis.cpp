#include "replay/analysis/analysis.h"

#include "replay/analysis/bounds.h"
#include "replay/analysis/freed_blocks.h"
#include "replay/analysis/host_buffers.h"
#include "replay/analysis/lifetimes.h"
#include "replay/analysis/races.h"
#include "replay/analysis/wild_pointers.h"

namespace culprit {
namespace {

void lower(OpId& first, OpId other) {
  if (other && (!first || other < first)) first = other;
}

bool is_within_one(std::span<const Holding> holdings, Range range) {
  return holdings.size() == 1 && holdings[0].range.begin <= range.begin &&
         range.end() <= holdings[0].range.end();
}

// A pool's query orders nothing but the reuse of the blocks that the pool held back for it.
void forget_former_owner(const Model& model, const Operation& operation,
                         const std::optional<Precedence>& watchdog, RaceFinder& races) {
  if (const auto* alloc = operation.as<Alloc>()) races.forget(alloc->range);
  const auto* block = operation.as<Block>();
  if (block == nullptr) return;
  const auto is_complete = [&](OpId use) {
    return model.precedence().known_complete_at(use) < operation.entered;
  };
  const Tenants::View blocks = model.memory().blocks().before(operation.id);
  // The free of a pinned block may go unseen, and a block from before a snapshot has no known size.
  if (block->event == Block::Event::made &&
      (block->pool == Pool::pytorch_pinned ||
       (model.trace().starts_from_snapshot &&
        !is_within_one(blocks.freed_within(block->range), block->range))))
    races.forget_if(block->range, is_complete);
  if (block->event != Block::Event::freed) return;
  const Allocation* freed = blocks.live_at(block->range.begin);
  if (freed == nullptr) return;
  if (freed->released_by < operation.id) {
    races.forget_if(freed->range, is_complete);
  } else if (watchdog) {
    // PyTorch keeps a collective's tensors alive until its watchdog has seen the collective complete.
    races.forget_if(freed->range,
                    [&](OpId use) { return watchdog->known_complete_at(use) < operation.entered; });
  }
}

void find_divergence(const Model& model, const Footprints& footprints, const std::vector<bool>& unstable,
                     Analysis& analysis) {
  analysis.unreliable_from = analysis.unexplained_from = analysis.first_unrecorded_read;
  for (size_t index = 0; index < model.readbacks().size(); ++index) {
    const Readback& readback = model.readbacks()[index];
    if (footprints.readbacks[index].value_or(readback.recorded) == readback.recorded) continue;
    // The host never saw what was sent, so its later calls do not depend on it.
    if (model.trace()[readback.copy].as<Copy>()->transfers[readback.transfer].to.is_outside()) continue;
    const OpId next{readback.proof.value + 1};
    lower(analysis.unreliable_from, next);
    if (analysis.readbacks[index] == Taint{} && (unstable.empty() || !unstable[index]))
      lower(analysis.unexplained_from, next);
  }
}

}  // namespace

bool Analysis::is_on_path(OpId operation) const {
  const auto precedes = [&](OpId limit) { return !limit || operation < limit; };
  return precedes(unreliable_from) || (precedes(unexplained_from) && !varying_launches.contains(operation));
}

Analysis analyze(const Model& model, const Footprints& footprints, const std::vector<bool>& unstable) {
  SuspectList suspects(model.trace());
  Analysis analysis;
  std::optional<Precedence> without_luck;
  if (has_sync_on(model.operations(), Sync::Basis::first_query))
    without_luck.emplace(model.operations(), Sync::Basis::polled);
  std::optional<Precedence> watchdog;
  if (has_sync_on(model.operations(), Sync::Basis::watchdogs_query))
    watchdog.emplace(model.operations(), Sync::Basis::polled, Sync::Basis::watchdogs_query);
  RaceFinder races(without_luck ? *without_luck : model.guarantees());
  LifetimeFinder lifetimes(model, suspects);
  GraphInputFinder graph_inputs(model);
  Trespasses trespasses(model);
  DataFlow flow(model, footprints, suspects);

  for (const Operation& operation : model.operations().first(footprints.last_measured.value)) {
    if (!model.runs(operation.id)) continue;
    const std::vector<Access> accesses = footprints.accesses_of(model, operation);
    forget_former_owner(model, operation, watchdog, races);
    for (Suspect& race : accesses.empty() ? std::vector<Suspect>{} : races.add(operation, accesses)) {
      if (model.guarantees().ordered(race.other, race.operation)) {
        analysis.ordered_by_luck.push_back(race.operation);
      } else {
        suspects.add(with_owners(model.memory(), std::move(race)));
      }
    }
    // One wrong pointer should give one suspect, so the plainest account of it comes first.
    const bool has_left_live_memory = lifetimes.add(operation, accesses);
    if (!accesses.empty() && !has_left_live_memory &&
        !find_stale_pointers(model, operation, accesses, trespasses)) {
      std::vector<Visit> visits = visits_of(model, operation, accesses);
      find_overruns(model, footprints, operation, visits, trespasses);
      find_uses_of_freed_blocks(model, operation, visits, trespasses);
    }
    graph_inputs.add(operation, accesses, trespasses);
    flow.add(operation, trespasses.current_bytes());
    trespasses.follow(operation, accesses);
    if (operation.id == footprints.faulted && operation.is<Launch>() && !footprints.foreign.empty()) {
      suspects.add(classify_foreign(model, operation.id, footprints.foreign));
    }
  }
  std::move(trespasses).move_to(suspects);
  find_changed_sources(model, footprints, suspects);

  analysis.suspects = std::move(suspects).groups();
  analysis.first_unrecorded_read = flow.first_unrecorded_read();
  analysis.varying_launches = flow.varying_launches();
  for (const Readback& readback : model.readbacks()) analysis.readbacks.push_back(flow.of_readback(readback));
  find_divergence(model, footprints, unstable, analysis);
  return analysis;
}

}  // namespace culprit
