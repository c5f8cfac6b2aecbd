#include "replay/model/gpu_crossings.h"

#include <cstring>

#include "capture_format/memory/span_map.h"
#include "capture_format/order/precedence.h"
#include "diagnose/names.h"

namespace culprit {
namespace {

// Larger uploads are data, and too many to search for pointers.
constexpr uint64_t largest_table = 64 << 10;

class Crossings {
 public:
  Crossings(const Trace& trace, const GpuOwners& owners)
      : trace_(trace), owners_(owners), precedence_(trace.operations) {}

  // Takes operations in order. Gives what this one does that crosses, or nothing.
  std::string_view check(const Operation& operation) {
    const Gpu* gpu = owners_.of(operation);
    bool is_shared = false;
    if (const auto* launch = operation.as<Launch>()) {
      if (points_elsewhere(operation, launch->arguments, gpu)) return "points into another GPU's memory";
      for (const Address word : argument_words(*launch)) {
        if (const Allocation* host = host_memory_at(operation, word))
          is_shared |= use(operation, gpu, host->range, true);
      }
    } else if (const auto* copy = operation.as<Copy>()) {
      for (const Transfer& transfer : copy->transfers) {
        const auto [from, to] = owners_.of(operation, transfer);
        if (from != to && copy->mode != CallMode::async) return "holds up the streams of two GPUs";
        if (transfer.source && transfer.from.bytes() <= largest_table &&
            points_elsewhere(operation, trace_.blobs.get(*transfer.source), to))
          return passes_pointer;
        is_shared |= use(operation, to, transfer.from, false);
        is_shared |= use(operation, from, transfer.to, true);
      }
    } else if (const auto* memset = operation.as<Memset>()) {
      is_shared = use(operation, gpu, memset->to, true);
    } else if (const auto* write = operation.as<HostWrite>()) {
      for (const SavedPiece& piece : write->changed) {
        if (points_elsewhere(operation, trace_.blobs.get(piece.contents), gpu)) return passes_pointer;
      }
    }
    return is_shared ? "uses host or managed memory that another GPU may still be using" : "";
  }

 private:
  static constexpr std::string_view passes_pointer = "gives one GPU a pointer into another's memory";

  // When the host knew that a GPU's last use of each byte was over.
  struct Uses {
    SpanMap<Tick> reads;
    SpanMap<Tick> writes;
  };

  bool points_elsewhere(const Operation& operation, Bytes bytes, const Gpu* gpu) const {
    const Tenants::View allocations = owners_.memory().allocations().before(operation.id);
    for (; bytes.size() >= sizeof(Address); bytes = bytes.subspan(sizeof(Address))) {
      Address word;
      std::memcpy(&word.value, bytes.data(), sizeof word);
      const Gpu* owner = allocations.live_at(word) != nullptr ? owners_.of(operation.id, word) : nullptr;
      if (owner != nullptr && owner != gpu) return true;
    }
    return false;
  }

  const Allocation* host_memory_at(const Operation& operation, Address address) const {
    const Allocation* allocation = owners_.memory().allocations().before(operation.id).live_at(address);
    return allocation != nullptr && host_can_write(allocation->kind) ? allocation : nullptr;
  }

  bool use(const Operation& operation, const Gpu* gpu, const Region& region, bool writes) {
    return region.bytes() != 0 && host_memory_at(operation, region.address) != nullptr &&
           use(operation, gpu, region.extent(), writes);
  }

  // Whether it conflicts with another GPU's use that is not known to be over.
  bool use(const Operation& operation, const Gpu* gpu, Range range, bool writes) {
    const auto last_in = [&](const SpanMap<Tick>& uses) {
      Tick last;
      uses.for_each({range}, [&](const Span&, Tick over) { last = std::max(last, over); });
      return last;
    };
    SpanMap<Tick>& own = writes ? uses_[gpu].writes : uses_[gpu].reads;
    own.assign({range}, std::max(last_in(own), precedence_.known_complete_at(operation.id)));
    return std::ranges::any_of(uses_, [&](const auto& other) {
      return other.first != gpu &&
             std::max(last_in(other.second.writes), writes ? last_in(other.second.reads) : Tick{}) >
                 operation.entered;
    });
  }

  const Trace& trace_;
  const GpuOwners& owners_;
  Precedence precedence_;
  std::map<const Gpu*, Uses> uses_;
};

}  // namespace

std::optional<std::pair<OpId, std::string>> first_crossing(const Trace& trace, const GpuOwners& owners) {
  Crossings crossings(trace, owners);
  for (const Operation& operation : trace.operations) {
    if (const std::string_view what = operation.succeeded() ? crossings.check(operation) : ""; !what.empty())
      return std::pair(operation.id, std::format("{} {}", short_name(trace, operation), what));
  }
  return std::nullopt;
}

}  // namespace culprit
