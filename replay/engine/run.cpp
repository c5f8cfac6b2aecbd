#include "replay/engine/run.h"

#include <algorithm>

#include "base/error.h"
#include "base/search.h"
#include "diagnose/describe.h"
#include "replay/engine/experiments/experimenter.h"
#include "replay/engine/relocations.h"
#include "replay/engine/transfers.h"
#include "replay/model/footprint_file.h"
#include "replay/model/injections.h"
#include "replay/model/schedule.h"

namespace culprit {
namespace {

class Run {
 public:
  Run(const Model& model, Machine& machine, const Plan& plan, Experimenter* experimenter = nullptr)
      : model_(model),
        machine_(machine),
        plan_(plan),
        experimenter_(experimenter),
        injections_(choose_injections(model, plan)) {
    outcome_.readbacks.resize(model.readbacks().size());
    for (size_t index = 0; const Readback& readback : model.readbacks()) {
      const BlobStore& blobs = model.trace().blobs;
      if (plan.changes.restore_readbacks && blobs.contains(readback.recorded) &&
          blobs.size_of(readback.recorded) ==
              model.trace()[readback.copy].as<Copy>()->transfers[readback.transfer].from.bytes()) {
        to_restore_[{readback.copy, readback.transfer}] = readback.recorded;
      }
      if (!destination_of(readback).is_replayed()) {
        hashed_at_copy_[{readback.copy, readback.transfer}] = index++;
      } else {
        hashed_at_proof_.emplace(readback.proof, index++);
      }
    }
    for (const Overwrite& overwrite : plan.changes.overwrites)
      overwrites_.emplace(overwrite.before, &overwrite);
    machine.reset(plan);
    if (const auto* queries = plan.as<task::Locate>()) locator_.emplace(*queries);
  }

  Outcome finish(const std::vector<Step>& steps) && {
    const auto started = std::chrono::steady_clock::now();
    try {
      for (const Step step : steps) {
        if (const auto* wanted = plan_.as<task::Peek>();
            wanted != nullptr && step.operation == wanted->before) {
          peek(wanted->ranges);
          break;
        }
        take(step);
        if (outcome_.fault || (experimenter_ != nullptr && experimenter_->has_finished_pass())) break;
      }
      wait_for_gpu();
    } catch (const Hung&) {
      outcome_.spent_worker = true;
    } catch (const DriverError& error) {
      if (!is_fatal(error.result)) {
        throw CannotTell(
            std::format("{} could not be replayed: {}", mention(model_.trace(), current_), error.what()));
      }
      outcome_.fault = error.result;
      outcome_.running = injected_on_host_ ? std::vector{current_} : machine_.lanes.running();
    }
    outcome_.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
    if (plan_.is<task::Measure>()) {
      Footprints footprints = machine_.probe->end_run(outcome_.fault, outcome_.running);
      footprints.readbacks = outcome_.readbacks;
      outcome_.footprints = serialize(footprints, model_);
    }
    if (locator_) outcome_.instructions = locator_->answers();
    return std::move(outcome_);
  }

 private:
  void peek(std::span<const Range> ranges) {
    wait_for_gpu();
    for (const Range range : ranges) {
      scratch_.resize(range.size);
      const Region from = relocated({range.begin, Space::device, range.size});
      copy_region(from, packed_like(from, scratch_.data()), machine_.lanes.spare());
      wait_for_gpu();
      outcome_.peeked.append(reinterpret_cast<const char*>(scratch_.data()), scratch_.size());
    }
  }

  void take(Step step) {
    current_ = step.operation;
    const Operation& operation = model_.trace()[step.operation];
    if (step.kind == Step::Kind::run) {
      queue(operation);
    } else {
      return_from(operation);
    }
  }

  void queue(const Operation& operation) {
    CUstream stream = machine_.lanes.begin(operation);
    overwrite_before(operation, stream);
    inject(operation, stream);
    if (has_effect(operation)) {
      if (experimenter_ != nullptr && is_work(operation)) {
        experimenter_->run(operation, [&](const Sleep& sleep) { queue_work(operation, sleep, stream); });
      } else {
        queue_work(operation, {}, stream);
      }
      flip_on_gpu(operation, stream);
    }
    machine_.lanes.end(operation, is_work(operation) || injections_.faults.contains(operation.id));
  }

  void queue_work(const Operation& operation, const Sleep& sleep, CUstream stream) {
    std::visit(
        Overloaded{
            [&](const Launch& launch) { launch_kernel(operation, launch, sleep, stream); },
            [&](const Memset& set) { fill_region({relocated(set.to), set.value, set.element_size}, stream); },
            [&](const Copy& copy) {
              for (uint32_t index = 0; index < copy.transfers.size(); ++index)
                transfer(operation, index, stream);
            },
            // A graph's nodes are operations of their own, and the host's writes are made when they return.
            [](const OneOf<GraphLaunch, HostWrite> auto&) {},
            [](const Bookkeeping auto&) {},
        },
        operation.body);
  }

  void launch_kernel(const Operation& operation, const Launch& launch, const Sleep& sleep, CUstream stream) {
    std::vector<std::byte> arguments = relocations_.pointers_in(launch.arguments);
    if (!injections_.refused.empty()) arguments = null_pointers_.pointers_in(arguments);
    const auto queue_it = [&] {
      if (const auto fill = plan_.memory.shared_fill; fill && machine_.modules.uses_shared_memory(launch))
        machine_.shared_fill->queue(*fill, stream);
      machine_.modules.launch(launch, arguments, stream);
    };
    if (sleep.nanoseconds != 0) {
      machine_.probe->jitter(operation, sleep, stream, queue_it);
    } else if (locator_ && locator_->asks_about(operation.id)) {
      machine_.probe->watch(operation, *locator_, std::cref(relocations_), stream, queue_it);
    } else if (machine_.probe) {
      machine_.probe->launch(operation, stream, queue_it);
    } else {
      queue_it();
    }
  }

  void overwrite_before(const Operation& operation, CUstream stream) const {
    for (auto [entry, end] = overwrites_.equal_range(operation.id); entry != end; ++entry) {
      fill_span(entry->second->bytes, entry->second->value, stream);
    }
  }

  void inject(const Operation& operation, CUstream stream) {
    const auto found = injections_.faults.find(operation.id);
    if (found == injections_.faults.end()) return;
    for (const Fault fault : found->second) {
      machine_.fault_kernels->launch(fault, stream);
      if (fault.kind != Fault::Kind::sticky) continue;
      outcome_.fault = fault.code;
      outcome_.running = {operation.id};
    }
  }

  // The driver refuses a copy or memset through the null pointer that a refused allocation left.
  bool has_effect(const Operation& operation) const {
    if (injections_.refused.empty()) return true;
    const auto is_null = [&](const Region& region) {
      return null_pointers_(region.address) != region.address;
    };
    if (const auto* memset = operation.as<Memset>(); memset != nullptr && is_null(memset->to)) return false;
    const auto* copy = operation.as<Copy>();
    return !injections_.refused.contains(operation.id) &&
           (copy == nullptr || std::ranges::none_of(copy->transfers, [&](const Transfer& transfer) {
              return is_null(transfer.from) || is_null(transfer.to);
            }));
  }

  void flip_on_gpu(const Operation& work, CUstream stream) const {
    for (auto [entry, end] = injections_.flips.equal_range(work.id); entry != end; ++entry) {
      const BitFlip& flip = entry->second;
      if (!flip.pageable) machine_.fault_kernels->flip(relocations_(flip.byte), flip.mask, stream);
    }
  }

  void flip_in_scratch(const Operation& copy, const Region& to) {
    for (auto [entry, end] = injections_.flips.equal_range(copy.id); entry != end; ++entry) {
      const BitFlip& flip = entry->second;
      if (!flip.pageable || !to.extent().contains(flip.byte)) continue;
      const uint64_t offset = flip.byte - to.address;
      const uint64_t pitch = std::max(to.pitch, to.width);
      scratch_.at(offset / pitch * to.width + offset % pitch) ^= std::byte{flip.mask};
    }
  }

  void transfer(const Operation& copy, uint32_t index, CUstream stream) {
    const Transfer& transfer = copy.as<Copy>()->transfers[index];
    if (transfer.from.bytes() == 0) return;
    const Region from = source_of(copy, index);
    if (const Hash* recorded = value_at(to_restore_, {copy.id, index})) {
      copy_region(packed_like(from, model_.trace().blobs.get(*recorded).data()), from, stream);
    }
    if (transfer.to.is_replayed()) {
      copy_region(from, relocated(transfer.to), stream);
    } else if (const auto readback = hashed_at_copy_.find({copy.id, index});
               readback != hashed_at_copy_.end()) {
      scratch_.resize(transfer.to.bytes());
      copy_region(from, packed_like(transfer.to, scratch_.data()), stream);
      check(cuda().cuStreamSynchronize(stream), "copying");
      flip_in_scratch(copy, transfer.to);
      outcome_.readbacks[readback->second] =
          hash_rows(packed_like(transfer.to, scratch_.data()), plan_.memory.ignored_byte);
    }
  }

  Region source_of(const Operation& copy, uint32_t index) {
    const Region& from = copy.as<Copy>()->transfers[index].from;
    const HostSources& sources = model_.host_sources();
    std::optional<Hash> saved = from.on_device() ? std::nullopt : sources.bytes_for(copy, index);
    if (const auto change = sources.changes().find({copy.id, index});
        change != sources.changes().end() && late_sources_.contains(copy.id)) {
      saved = change->second.later_bytes;
      if (!saved) {
        own_source_.assign(from.bytes(), std::byte{0xff});
        return packed_like(from, own_source_.data());
      }
    }
    if (!saved) return relocated(from);
    const Bytes bytes = model_.trace().blobs.get(*saved);
    if (bytes.size() != from.bytes())
      throw BadInput("the trace is corrupt: a copy's source has the wrong size");
    const Address to = copy.as<Copy>()->transfers[index].to.address;
    if (relocations_(to) == to) return packed_like(from, bytes.data());
    // Libraries point their module variables at each other.
    own_source_ = relocations_.pointers_in(bytes);
    return packed_like(from, own_source_.data());
  }

  void return_from(const Operation& call) {
    machine_.lanes.wait_as_recorded(
        call, hashed_at_proof_.contains(call.id) || !model_.host_writes().patches(call.id).empty());
    for (const HostPatch& patch : model_.host_writes().patches(call.id)) {
      const BlobStore& blobs = model_.trace().blobs;
      const Region to = relocated({patch.address, Space::pinned, blobs.size_of(patch.contents)});
      apply(patch, blobs, reinterpret_cast<std::byte*>(to.address.value));
    }
    for (auto [entry, end] = hashed_at_proof_.equal_range(call.id); entry != end; ++entry) {
      outcome_.readbacks[entry->second] =
          hash_rows(relocated(destination_of(model_.readbacks()[entry->second])), plan_.memory.ignored_byte);
    }
    if (!is_queued(call) && injections_.faults.contains(call.id)) {
      wait_for_gpu();
      injected_on_host_ = true;
      inject(call, machine_.lanes.spare());
      wait_for_gpu();
      injected_on_host_ = false;
    }
    // One at a time, everything is in the spare stream.
    if (call.is<Free, Block>() && !is_queued(call)) overwrite_before(call, machine_.lanes.spare());
    if (plan_.memory.restore_checkpoints && model_.checkpoints().contains(call.id)) restore_checkpoint(call);
    track_memory(call);
    if (experimenter_ != nullptr) experimenter_->note(call);
    if (call.is<Alloc>() && !is_queued(call)) overwrite_before(call, machine_.lanes.spare());
  }

  void restore_checkpoint(const Operation& call) {
    CUstream stream = machine_.lanes.spare();
    wait_for_gpu();
    for (const Range range : machine_.memory.live_on_device()) fill_span({range}, 0, stream);
    for (const auto& [address, contents] : call.checkpoint) {
      const Bytes bytes = model_.trace().blobs.get(contents);
      const Region to = relocated({address, Space::device, bytes.size()});
      copy_region(packed_like(to, bytes.data()), to, stream);
    }
    wait_for_gpu();
    if (experimenter_ != nullptr) experimenter_->note_checkpoint(call.id);
  }

  void track_memory(const Operation& call) {
    if (const auto* alloc = call.as<Alloc>()) {
      if (alloc->range.size == 0) return;
      null_pointers_.remove(alloc->range);
      if (injections_.refused.contains(call.id)) null_pointers_.add(alloc->range, Address{});
      if (alloc->kind == MemoryKind::registered) {
        relocations_.add(alloc->range, machine_.stand_in_for(alloc->range.begin));
      } else {
        relocations_.remove(alloc->range);
        machine_.memory.allocate(*alloc);
      }
    } else if (const auto* free = call.as<Free>(); free != nullptr && free->kind != MemoryKind::registered) {
      // A pool keeps its pages.
      machine_.memory.release(free->address, plan_.memory.unmap_freed && !call.stream &&
                                                 free->kind != MemoryKind::pool &&
                                                 !injections_.refused.contains(call.id));
    } else if (const auto* global = call.as<Global>(); global != nullptr && global->code) {
      relocations_.add(global->range, machine_.modules.address_of(*global));
    }
  }

  const Region& destination_of(const Readback& readback) const {
    return model_.trace()[readback.copy].as<Copy>()->transfers[readback.transfer].to;
  }

  Region relocated(Region region) const {
    region.address = relocations_(region.address);
    machine_.require_own(region.extent());
    return region;
  }

  const Model& model_;
  Machine& machine_;
  const Plan& plan_;
  Experimenter* experimenter_;
  Injections injections_;
  std::optional<Locator> locator_;
  std::multimap<OpId, const Overwrite*> overwrites_;
  std::set<OpId> late_sources_{plan_.changes.late_sources.begin(), plan_.changes.late_sources.end()};
  // Indices of the model's readbacks. Pinned memory is hashed when the recorder hashed it.
  std::map<std::pair<OpId, uint32_t>, size_t> hashed_at_copy_;
  std::multimap<OpId, size_t> hashed_at_proof_;

  std::map<std::pair<OpId, uint32_t>, Hash> to_restore_;
  Relocations relocations_;
  // From the allocations that were refused.
  Relocations null_pointers_;
  std::vector<std::byte> scratch_;
  std::vector<std::byte> own_source_;
  OpId current_;
  bool injected_on_host_ = false;
  Outcome outcome_;
};

std::vector<Step> steps_of(const Model& model, const Plan& plan) {
  auto steps = schedule(model, plan);
  if (!steps) throw CannotTell("calls on two threads overlapped so that their order cannot be told");
  return std::move(*steps);
}

}  // namespace

Outcome run_plan(const Model& model, Machine& machine, const Plan& plan) {
  std::vector<Step> steps = steps_of(model, plan);
  if (const auto* queries = plan.as<task::Locate>()) {
    while (!steps.empty() && !contains(*queries, steps.back().operation, &Query::launch)) steps.pop_back();
  }
  return Run(model, machine, plan).finish(steps);
}

Outcome run_provenance(const Model& model, Machine& machine, const Plan& plan, Footprints footprints) {
  std::vector<Step> steps = steps_of(model, plan);
  Run run(model, machine, plan);
  const OpId last = machine.probe->begin_tracing(footprints);
  const auto is_past_the_last = [&](Step step) { return step.operation > last; };
  steps.erase(std::ranges::find_if(steps, is_past_the_last), steps.end());
  Outcome outcome = std::move(run).finish(steps);
  machine.probe->end_tracing(outcome.fault);
  outcome.footprints = serialize(footprints, model);
  return outcome;
}

Outcome run_experiments(const Model& model, Machine& machine, const Plan& plan,
                        const Footprints& footprints) {
  const std::vector<Step> steps = steps_of(model, plan);
  Experimenter experimenter(model, footprints, *plan.as<task::Experiments>(), *machine.lab,
                            machine.probe->warps());
  Outcome outcome;
  while (!outcome.fault && !outcome.spent_worker && experimenter.begin_pass()) {
    outcome = Run(model, machine, plan, &experimenter).finish(steps);
  }
  outcome.effects = experimenter.effects(outcome.fault, outcome.spent_worker);
  return outcome;
}

}  // namespace culprit
