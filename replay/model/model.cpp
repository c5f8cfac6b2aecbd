#include "replay/model/model.h"

#include <algorithm>

#include "base/search.h"
#include "diagnose/blame.h"
#include "diagnose/names.h"
#include "replay/model/exchanged_bytes.h"
#include "replay/model/gpu_parts.h"

namespace culprit {
namespace {

// Walks the trace, and says of each operation why it cannot be replayed, if it cannot.
class Obstacles {
 public:
  Obstacles(const Trace& trace, const MemoryTimeline& memory) : trace_(trace), memory_(memory) {}

  std::string check(const Operation& operation) {
    if (const auto* gap = operation.as<Gap>()) return gap->reason;
    if (gpu_ == nullptr && (is_work(operation) || operation.is<Alloc>()) && operation.context)
      gpu_ = &trace_.contexts.at(operation.context).gpu;
    if (is_unfinished_exchange(operation)) return what_cut_short(operation);
    if (const auto* launch = operation.as<Launch>();
        launch != nullptr && !trace_.kernels.at(launch->kernel).code) {
      return std::format("the code of {} was not recorded", short_name(trace_, operation));
    }
    return uses_known_memory(operation)
               ? ""
               : std::format("{} uses memory that was not recorded", short_name(trace_, operation));
  }

  const Gpu* gpu() const { return gpu_; }

 private:
  // A fault is no obstacle: the replay has to meet that, and leaves the exchange out.
  std::string what_cut_short(const Operation& exchange) const {
    for (const Operation& later : trace_.operations_after(exchange.id)) {
      if (is_fatal(later)) return "";
      if (later.is<Gap>() && later.succeeded()) return later.as<Gap>()->reason;
    }
    return std::format("{} was not complete by the process's last CUDA call", short_name(trace_, exchange));
  }

  bool uses_known_memory(const Operation& operation) const {
    const auto is_known = [&](const Region& region) { return is_known_before(operation.id, region); };
    if (const auto* memset = operation.as<Memset>()) return is_known(memset->to);
    if (const auto* write = operation.as<HostWrite>()) {
      return std::ranges::all_of(write->changed, [&](const SavedPiece& piece) {
        const Allocation* allocation = memory_.allocations().before(operation.id).last_at(piece.address);
        return allocation != nullptr && host_can_write(allocation->kind) &&
               piece.address + trace_.blobs.size_of(piece.contents) <= allocation->range.end();
      });
    }
    const auto* copy = operation.as<Copy>();
    return copy == nullptr || std::ranges::all_of(copy->transfers, [&](const Transfer& transfer) {
             return (transfer.from.on_device() ? is_known(transfer.from) : transfer.source.has_value()) &&
                    (!transfer.to.is_replayed() || is_known(transfer.to));
           });
  }

  bool is_known_before(OpId user, const Region& region) const {
    if (region.bytes() == 0) return true;
    if (const Allocation* allocation = memory_.allocations().before(user).last_at(region.address)) {
      if (!region.on_host()) return true;
      return is_host_memory(allocation->kind) && region.extent().end() <= allocation->range.end();
    }
    return !region.on_host() && memory_.variables().before(user).live_at(region.address) != nullptr;
  }

  const Trace& trace_;
  const MemoryTimeline& memory_;
  const Gpu* gpu_ = nullptr;
};

// A delay or a refused call leaves a run that the program could have had by itself. Other injections do not.
std::string why_not_replayable(const Trace& trace, const Operation& operation) {
  if (trace.starts_in_flight_mode) return "flight mode saves no code and no data; record in full to replay";
  const Injection& injected = operation.injected;
  if (injected.effect <= Injection::Effect::error) return {};
  return std::format("a fault was injected here, by the rule \"{}\"", injected.rule);
}

}  // namespace

Model::Model(Trace trace, GpuId gpu)
    : trace_(with_exchanged_bytes(part_of(std::move(trace), gpu))),
      operations_(find_replayable()),
      precedence_(operations_),
      host_sequence_(trim_host_sequence()),
      runs_(find_what_runs()),
      reaches_host_memory_(follow_memory()),
      host_sources_(trace_, operations_, precedence_, reaches_host_memory_),
      host_writes_(trace_, operations_, precedence_, runs_) {
  const auto is_luck = [](const Operation& call) {
    return call.is<Sync>() && call.as<Sync>()->basis > Sync::Basis::first_query;
  };
  if (std::ranges::any_of(operations_, is_luck) && !memory_.has_left_out_blocks())
    guarantees_.emplace(operations_, Sync::Basis::first_query);
  reuse_waits_.insert(host_writes_.waits().begin(), host_writes_.waits().end());
  find_readbacks();
  find_checkpoints();
  for (const Allocation& allocation : allocations()) {
    if (is_host_memory(allocation.kind)) host_ranges_.push_back(allocation.range);
    if (allocation.kind == MemoryKind::managed) managed_ranges_.push_back(allocation.range);
  }
  host_ranges_ = joined(std::move(host_ranges_));
  managed_ranges_ = joined(std::move(managed_ranges_));
}

std::span<const Operation> Model::find_replayable() {
  if (const Operation* fatal = trace_.first_fatal_error()) {
    recorded_fault_ = fatal->result;
    end_ = fatal->returned;
    const auto blame = assign_blame(trace_);
    for (const Candidate& candidate : blame->candidates) {
      sites_in_flight_.insert(site_of(trace_[candidate.operation]));
      for (const Operation& node : std::span(trace_.operations).subspan(candidate.operation.value)) {
        if (node.in_graph != candidate.operation) break;
        sites_in_flight_.insert(site_of(node));
      }
    }
    // A launch that waits for its kernel, as under CUDA_LAUNCH_BLOCKING, returns that kernel's own fault.
    const auto* launch = fatal->as<Launch>();
    if (launch != nullptr && fatal->stream && fatal->injected.effect <= Injection::Effect::delay &&
        trace_.kernels.at(launch->kernel).code) {
      trace_.operations[fatal->id.value - 1].result = {};
    }
  }
  Obstacles obstacles(trace_, memory_);
  size_t count = 0;
  for (; count < trace_.operations.size() && issued_at(trace_.operations[count]) <= end_; ++count) {
    const Operation& operation = trace_.operations[count];
    std::string reason = why_not_replayable(trace_, operation);
    if (reason.empty() && operation.succeeded()) reason = obstacles.check(operation);
    if (reason.empty()) continue;
    cut_ = {operation.id, std::move(reason)};
    end_ = issued_at(operation);
    recorded_fault_ = {};
    break;
  }
  gpu_ = obstacles.gpu();
  return std::span(trace_.operations).first(count);
}

// A call that returned after the end may have waited for something that lies beyond it.
std::span<const HostStep> Model::trim_host_sequence() const {
  const std::vector<HostStep>& all = precedence_.host_sequence();
  return {all.begin(), std::ranges::find_if(all, [&](HostStep step) {
            return step.kind == HostStep::Kind::return_from && trace_[step.operation].returned > end_;
          })};
}

PerOperation<bool> Model::find_what_runs() const {
  PerOperation<bool> runs(operations_.size());
  const auto lets_pass = [&](OpId earlier) { return !earlier || runs[earlier]; };
  const auto ends = [&](OpId function) { return runs[function] && precedence_.end_of(function); };
  for (const Operation& operation : operations_) {
    runs[operation.id] = operation.succeeded() && !is_unfinished_exchange(operation) &&
                         lets_pass(precedence_.previous(operation.id)) &&
                         std::ranges::all_of(precedence_.waits(operation.id), lets_pass, &Mark::operation) &&
                         std::ranges::all_of(precedence_.held_by(operation.id), ends);
  }
  return runs;
}

PerOperation<bool> Model::follow_memory() {
  PerOperation<bool> reaches_host(operations_.size());
  for (const Operation& operation : operations_) {
    if (const auto* alloc = operation.as<Alloc>(); alloc != nullptr && runs_[operation.id]) {
      for (const Holding former : memory_.allocations().before(operation.id).freed_within(alloc->range)) {
        const OpId free = former.owner->ended_by;
        if (!runs_[free]) continue;
        if (is_queued(trace_[free])) {
          reuse_waits_[operation.id].push_back(free);
        } else if (trace_[free].returned > operation.returned) {
          for (const Mark mark : precedence_.awaited(free)) {
            reuse_waits_[operation.id].push_back(mark.operation);
          }
        }
      }
    } else if (const auto* launch = operation.as<Launch>()) {
      const Tenants::View allocations = memory_.allocations().before(operation.id);
      reaches_host[operation.id] = std::ranges::any_of(argument_words(*launch), [&](Address word) {
        const Allocation* allocation = allocations.live_at(word);
        return allocation != nullptr && is_host_memory(allocation->kind);
      });
    }
  }
  return reaches_host;
}

void Model::find_readbacks() {
  for (const HostStep step : host_sequence_) {
    if (step.kind != HostStep::Kind::return_from) continue;
    for (const BufferSighting& sighting : trace_[step.operation].sightings) {
      const Operation* operation = trace_.entered_at(sighting.copy);
      const Copy* copy = operation != nullptr && runs(operation->id) ? operation->as<Copy>() : nullptr;
      if (sighting.what != Sighting::readback || copy == nullptr ||
          sighting.transfer >= copy->transfers.size()) {
        continue;
      }
      const Transfer& transfer = copy->transfers[sighting.transfer];
      if (transfer.from.on_device() && !transfer.to.on_device()) {
        readbacks_.push_back({operation->id, sighting.transfer, step.operation, sighting.contents});
      }
    }
  }
}

void Model::find_checkpoints() {
  auto next = operations_.begin();
  Tick all_complete;
  for (const Operation& call : operations_) {
    if (call.checkpoint.empty() || !runs(call.id)) continue;
    for (; next != operations_.end() && issued_at(*next) < call.returned; ++next) {
      if (runs(next->id) && is_work(*next))
        all_complete = std::max(all_complete, precedence_.known_complete_at(next->id));
    }
    if (all_complete <= call.returned) checkpoints_.insert(call.id);
  }
}

bool Model::is_recorded_fault(Result fault, std::span<const OpId> running) const {
  // Shared memory's addresses differ in each process, so the same wild pointer may give either error.
  constexpr Result illegal_address{700};
  const auto is_wild = [&](Result error) {
    return error == illegal_address || error == invalid_address_space;
  };
  if (!fault || (fault != recorded_fault_ && !(is_wild(fault) && is_wild(recorded_fault_)))) return false;
  return running.empty() || sites_in_flight_.empty() || std::ranges::any_of(running, [&](OpId id) {
           return sites_in_flight_.contains(site_of(trace_[id]));
         });
}

std::span<const Allocation> Model::allocations() const {
  const std::span<const Allocation> all = memory_.allocations().all();
  return {all.begin(), std::ranges::upper_bound(all, OpId{operations_.size()}, {}, &Allocation::made_by)};
}

bool Model::is_host_address(Address address) const { return any_contains(host_ranges_, address); }

bool Model::host_can_write_at(Address address) const {
  return is_host_address(address) || any_contains(managed_ranges_, address);
}

bool Model::has_work() const {
  return std::ranges::any_of(operations_, [&](const Operation& operation) {
    return trace_.is_programs_work(operation) && runs(operation.id);
  });
}

std::span<const OpId> Model::reuse_waits(OpId alloc) const {
  const auto found = reuse_waits_.find(alloc);
  return found == reuse_waits_.end() ? std::span<const OpId>{} : found->second;
}

// A recorded fault may have been an access to memory that the driver had taken back.
Plan Model::plain_plan() const {
  return {.trace = trace_.id, .memory = {.unmap_freed = static_cast<bool>(recorded_fault_)}};
}

}  // namespace culprit
