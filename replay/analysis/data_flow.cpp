#include "replay/analysis/data_flow.h"

#include "replay/model/territories.h"

namespace culprit {

void Taint::add(const Taint& other) {
  unwritten |= other.unwritten;
  from_unwritten |= other.from_unwritten;
  may_vary |= other.may_vary;
  unrecorded |= other.unrecorded;
}

void DataFlow::set(const Span& span, const Taint& taint) {
  if (taint != Taint{}) {
    taints_.assign(span, taint);
  } else if (!taints_.empty()) {
    taints_.erase(span);
  }
}

void DataFlow::write(const Operation& writer, const Span& span, const Taint& taint) {
  set(span, taint);
  if (model_.host_can_write_at(span.range.begin)) {
    lent_to_gpu_.emplace(model_.precedence().known_complete_at(writer.id), span);
  }
}

void DataFlow::return_to_host(Tick now) {
  for (; !lent_to_gpu_.empty() && lent_to_gpu_.begin()->first < now;
       lent_to_gpu_.erase(lent_to_gpu_.begin())) {
    const Span& span = lent_to_gpu_.begin()->second;
    Taint taint{.unrecorded = true};
    taints_.for_each(span, [&](const Span&, const Taint& had) { taint.may_vary |= had.may_vary; });
    set(span, taint);
  }
}

void DataFlow::add(const Operation& operation, const SpanMap<bool>& trespassed) {
  return_to_host(operation.entered);
  if (const auto* alloc = operation.as<Alloc>()) {
    set({alloc->range}, host_can_write(alloc->kind) ? Taint{.unrecorded = true} : Taint{.unwritten = true});
  } else if (const auto* free = operation.as<Free>()) {
    if (const Allocation* allocation =
            model_.memory().allocations().before(operation.id).last_at(free->address))
      set({allocation->range}, {});
  } else if (const auto* block = operation.as<Block>()) {
    change_owner(operation, *block);
  } else if (const auto* copy = operation.as<Copy>()) {
    for (uint32_t index = 0; index < copy->transfers.size(); ++index) transfer(operation, index);
  } else if (const auto* written = operation.as<HostWrite>()) {
    for (const Range scanned : written->scanned) {
      std::vector<std::pair<Span, Taint>> saved;
      taints_.for_each({scanned}, [&](const Span& common, const Taint& taint) {
        if (taint.unrecorded) saved.emplace_back(common, Taint{.may_vary = taint.may_vary});
      });
      for (const auto& [span, taint] : saved) set(span, taint);
    }
  } else if (operation.is<Memset>()) {
    for (const Access& access : footprints_.accesses_of(model_, operation)) write(operation, access.span, {});
  } else if (operation.is<Launch>()) {
    launch(operation, trespassed);
  }
}

void DataFlow::change_owner(const Operation& operation, const Block& block) {
  if (const Allocation* made = unwritten_block_made_by(model_, operation))
    set({made->range}, {.unwritten = true});
  // Its next owner may go past the hook, and so be taken for this one.
  if (block.event != Block::Event::freed || shows_every_block(block.pool)) return;
  const Allocation* freed = model_.memory().blocks().before(operation.id).live_at(block.range.begin);
  if (freed != nullptr && unwritten_block_made_by(model_, model_.trace()[freed->made_by]) != nullptr)
    set({freed->range}, {});
}

void DataFlow::launch(const Operation& operation, const SpanMap<bool>& trespassed) {
  const Footprint& footprint = footprints_.of(operation.id);
  Taint input{.may_vary = footprint.may_vary};
  Territories territories(model_, operation);
  std::map<OpId, Suspect> unwritten_reads;
  for (const Access& access : footprint.accesses) {
    if (!reads(access.kind)) continue;
    taints_.for_each(access.span, [&](const Span& common, const Taint& taint) {
      input.may_vary |= taint.may_vary;
      input.from_unwritten |= taint.from_unwritten;
      if (is_assumed(access.kind)) return;
      input.from_unwritten |= taint.unwritten;
      if (taint.unrecorded && !first_unrecorded_read_) first_unrecorded_read_ = operation.id;
      if (!taint.unwritten) return;
      territories.for_each(common, [&](const Territory& territory, const Span& bytes) {
        const Allocation* owner = territory.owner;
        if (owner == nullptr || host_can_write(owner->kind) || territory.kind == Territory::Kind::padding ||
            trespassed.has_any(bytes))
          return;
        const Suspect fresh{.kind = FindingKind::uninitialized_read,
                            .operation = operation.id,
                            .access = access.kind,
                            .allocation = owner->made_by};
        unwritten_reads.try_emplace(owner->made_by, fresh).first->second.bytes.push_back(bytes);
      });
    });
  }
  if (input != Taint{}) varying_launches_.insert(varying_launches_.end(), operation.id);
  for (auto& [allocation, suspect] : unwritten_reads) suspects_.add(std::move(suspect));

  for (const Access& access : footprint.accesses) {
    if (access.kind == AccessKind::write || access.kind == AccessKind::atomic) {
      write(operation, access.span, input);
    }
  }
  // Where the probe is blind, a kernel may have written the very bytes that were there already.
  for (const Access& access : footprint.accesses) {
    if (!is_assumed(access.kind)) continue;
    std::vector<std::pair<Span, Taint>> changed;
    taints_.for_each(access.span, [&](const Span& common, const Taint& taint) {
      if (taint.unwritten) {
        changed.emplace_back(common,
                             Taint{.from_unwritten = true, .may_vary = taint.may_vary || input.may_vary});
      }
    });
    for (const auto& [span, taint] : changed) set(span, taint);
  }
}

void DataFlow::transfer(const Operation& copy, uint32_t index) {
  const Transfer& transfer = copy.as<Copy>()->transfers[index];
  const bool from_saved_bytes = model_.host_sources().bytes_for(copy, index).has_value();
  const bool by_rows = transfer.from.has_padding() || transfer.to.has_padding();
  const uint64_t rows = by_rows ? rows_to_walk(transfer.from, copy.id) : 1;
  for (uint64_t row = 0; row < rows; ++row) {
    const Range from = by_rows ? transfer.from.row(row) : transfer.from.extent();
    const Range to = by_rows ? transfer.to.row(row) : transfer.to.extent();
    std::vector<std::pair<Span, Taint>> carried;
    if (!from_saved_bytes) {
      taints_.for_each({from}, [&](const Span& common, const Taint& taint) {
        carried.emplace_back(common.moved(from.begin, to.begin), taint);
      });
    }
    if (transfer.to.is_replayed()) write(copy, {to}, {});
    for (const auto& [span, taint] : carried) {
      if (transfer.to.is_replayed()) set(span, taint);
      if (!transfer.to.on_device()) readbacks_[{copy.id, index}].add(taint);
    }
  }
}

Taint DataFlow::of_readback(const Readback& readback) const {
  const auto found = readbacks_.find({readback.copy, readback.transfer});
  return found == readbacks_.end() ? Taint{} : found->second;
}

}  // namespace culprit
