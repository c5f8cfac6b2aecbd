#include "replay/analysis/freed_blocks.h"

#include <algorithm>

namespace culprit {
namespace {

// One operation's uses of freed blocks: a suspect for each block and kind of access.
class Uses {
 public:
  void add(const Holding& freed, std::span<const Access> accesses) {
    for (const auto& [span, kind] : accesses) {
      const auto bytes = kind != AccessKind::assumed_write ? intersection(span, {freed.range}) : std::nullopt;
      if (bytes) bytes_[{freed.owner, kind}].push_back(*bytes);
    }
  }

  bool empty() const { return bytes_.empty(); }

  bool report(const Operation& operation, Trespasses& found) && {
    for (auto& [key, bytes] : bytes_) {
      const auto [block, kind] = key;
      // A graph may write its old scratch for ever and disturb nobody.
      found.add({FindingKind::use_after_free, operation.id, kind, block->released_by, AccessKind::write,
                 block->made_by, std::move(bytes), writes(kind) && !operation.in_graph});
    }
    return !bytes_.empty();
  }

 private:
  std::map<std::pair<const Allocation*, AccessKind>, std::vector<Span>> bytes_;
};

bool may_be_private(const Allocation& block) {
  return block.pool == Pool::pytorch_rounded || is_private_to_graphs(block);
}

bool is_stale(const Model& model, const Allocation& block, OpId node) {
  if (block.is_live_before(node) || may_be_private(block) || is_host_memory(block.kind)) return false;
  const auto* end = model.trace()[block.ended_by].as<Block>();
  return end == nullptr || end->event != Block::Event::resized;
}

}  // namespace

bool find_stale_pointers(const Model& model, const Operation& node, std::span<const Access> accesses,
                         Trespasses& found) {
  const MemoryTimeline& memory = model.memory();
  if (!node.captured_before || memory.blocks().all().empty()) return false;
  const Tenants::View when_captured = memory.blocks().before(node.captured_before);
  std::set<const Allocation*> stale;
  for (const Address pointer : pointers_of(node)) {
    const Allocation* block = when_captured.live_at(pointer);
    if (block != nullptr && is_stale(model, *block, node.id)) stale.insert(block);
  }

  Uses uses;
  Uses by_design;
  for (const Allocation* block : stale) {
    // Memory that has gone back to CUDA is the lifetime check's. A graph's own temporaries are freed during
    // its capture, which is wrong only once something outside graphs has taken their place.
    const Tenants& holders = block->for_graph ? memory.blocks() : memory.allocations();
    by_design.add({block->range, block}, block->for_graph ? accesses : std::span<const Access>{});
    for (const Holding held : holders.before(node.id).live_within(block->range)) {
      if (block->for_graph && held.owner->for_graph) continue;
      uses.add({intersection({held.range}, {block->range}).value_or(Span{}).range, block}, accesses);
    }
  }
  return std::move(uses).report(node, found) || !by_design.empty();
}

void find_uses_of_freed_blocks(const Model& model, const Operation& operation, std::span<const Visit> visits,
                               Trespasses& found) {
  Uses uses;
  for (const Visit& visit : visits) {
    if (visit.territory.kind != Territory::Kind::gap || !visit.territory.is_nobodys()) continue;
    for (const Holding freed :
         model.memory().blocks().before(operation.id).freed_within(visit.territory.range)) {
      if (!freed.owner->for_graph && !is_private_to_graphs(*visit.territory.owner))
        uses.add(freed, visit.accesses);
    }
  }
  std::move(uses).report(operation, found);
}

GraphInputFinder::GraphInputFinder(const Model& model)
    : model_(model), has_any_(std::ranges::any_of(model.memory().blocks().all(), may_be_private)) {}

void GraphInputFinder::add(const Operation& operation, std::span<const Access> accesses, Trespasses& found) {
  if (!has_any_) return;
  const MemoryTimeline& memory = model_.memory();
  const Tenants::View blocks = memory.blocks().before(operation.id);
  if (const Allocation* made = memory.made_by(operation.id)) {
    stale_.erase({made->range});
  } else if (const auto* block = operation.as<Block>()) {
    const Allocation* freed = blocks.live_at(block->range.begin);
    if (read_by_graph_.contains(freed) && freed->ended_by == operation.id && may_be_private(*freed))
      stale_.assign({freed->range}, freed);
  }
  Uses uses;
  for (const Access& access : operation.in_graph ? accesses : std::span<const Access>{}) {
    if (access.kind != AccessKind::read) continue;
    for (const Holding held : blocks.live_within(access.span.range)) read_by_graph_.insert(held.owner);
    stale_.for_each(access.span, [&](const Span& common, const Allocation* tensor) {
      const Access read{common, AccessKind::read};
      if (const Allocation* under = memory.allocations().before(operation.id).live_at(common.first()))
        uses.add({under->range, tensor}, {&read, 1});
    });
  }
  std::move(uses).report(operation, found);
  for (const Access& access : accesses) {
    if (writes(access.kind) || is_assumed(access.kind)) stale_.erase(access.span);
  }
}

Suspect with_owners(const MemoryTimeline& memory, Suspect race) {
  const Address address = race.first_byte();
  const Allocation* former = memory.blocks().before(race.other).live_at(address);
  const Allocation* next = memory.blocks().before(race.operation).live_at(address);
  if (former != nullptr && next != nullptr && !former->is_live_before(race.operation)) {
    race.allocation = former->made_by;
    race.release = former->released_by;
    race.neighbour = next->made_by;
  } else if (const Allocation* owner = memory.owner_before(race.operation, address)) {
    race.allocation = owner->made_by;
  }
  return race;
}

}  // namespace culprit
