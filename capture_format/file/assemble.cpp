#include "capture_format/file/assemble.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "capture_format/trace.h"

namespace culprit {
namespace {

Operation gap_after(Tick tick, Gap gap) {
  return {.entered = tick, .returned = tick, .body = std::move(gap)};
}

std::string why_it_stopped(StopReason reason) {
  switch (reason) {
    case StopReason::size_limit: return "the trace reached its size limit; raise it with --max-size";
    case StopReason::disk_full: return "the disk was full";
    case StopReason::recorder_failed: return "the recorder failed; the program's log says why";
    case StopReason::ring_keeps_fault: return "the ring keeps the fault, and had no room for later calls";
    case StopReason::window_ended: return std::string(end_of_window);
    case StopReason::snapshot_failed: return "a snapshot could not be taken; the program's log says why";
    case StopReason::none: break;
  }
  return {};
}

bool is_live_object(const auto& stored) { return stored.serial == 0; }

using culprit::issued_at;
using culprit::outline_of;
Outline outline_of(const Outline& outline) { return outline; }
Tick issued_at(const Outline& outline) { return outline.issued; }

// For operations and for their outlines, so that both come out in the same places.
template <class Stored>
class Assembler {
  using Entry = decltype(Stored::operation);
  using Part = StoredPart<Stored>;
  static constexpr bool outlines_only = std::is_same_v<Entry, Outline>;

 public:
  static std::vector<Entry> run(Part& full, Part& flight, const FileSummary& summary) {
    Assembler assembler;
    assembler.add_full(full, summary);
    if (summary.ring) assembler.add_flight(flight, *summary.ring);
    std::ranges::stable_sort(assembler.operations_, {}, [](const Entry& entry) { return issued_at(entry); });
    return std::move(assembler.operations_);
  }

 private:
  void add_gap(Operation&& gap) {
    if constexpr (outlines_only) {
      operations_.push_back(outline_of(gap));
    } else {
      operations_.push_back(std::move(gap));
    }
  }

  // The gap goes where the first operation is missing. Nothing entered before it can depend on a missing one,
  // which had not yet returned to the program.
  void add_full(Part& part, const FileSummary& summary) {
    std::ranges::stable_sort(part.operations, {}, &Stored::serial);
    operations_.reserve(part.operations.size() + 1);
    bool whole = !part.lost_its_start();
    for (Stored& call : part.operations) {
      if (is_live_object(call)) continue;
      const bool in_snapshot = call.serial == serial_in_snapshot;
      whole = whole && (in_snapshot || call.serial == operations_.size() + 1);
      if (whole || in_snapshot) whole_until_ = std::max(whole_until_, call.operation.returned);
      operations_.push_back(std::move(call.operation));
    }
    if (part.lost_its_start()) {
      add_live_objects(part);
      add_gap(gap_after({}, {"the operations before this point were reclaimed", false}));
    }
    Gap loss{why_it_stopped(summary.header.stopped), !summary.ring};
    if (summary.torn) loss = {"the file is cut short here"};
    if (loss.reason.empty() && !whole && !part.lost_its_start()) {
      loss = {"a call was being recorded when the process ended"};
    }
    if (!loss.reason.empty()) add_gap(gap_after(whole_until_, std::move(loss)));
  }

  void add_flight(Part& part, const RingHeader& ring) {
    Operation lost = gap_after(whole_until_, {"the ring has reclaimed earlier operations", false});
    if constexpr (!outlines_only) {
      if (part.lost_its_start()) lost.finished = finished_out_of_sight(part);
    }
    Tick last = whole_until_;
    for (Stored& call : part.operations) {
      last = std::max(last, call.operation.returned);
      if (!is_live_object(call)) operations_.push_back(std::move(call.operation));
    }
    if (part.lost_its_start()) {
      add_live_objects(part);
      add_gap(std::move(lost));
    }
    if (ring.stopped != StopReason::none) add_gap(gap_after(last, {why_it_stopped(ring.stopped)}));
  }

  void add_live_objects(Part& part) {
    std::unordered_set<Tick> known;
    for (const Entry& operation : operations_) known.insert(operation.returned);
    std::unordered_set<uint32_t> remarks;
    for (Stored& live : part.operations) {
      if (!is_live_object(live)) continue;
      // A gap in no stream is the writer's remark on the opening, and has no tick of its own.
      const uint32_t remark = outline_of(live.operation).remark;
      if (remark != 0 ? remarks.insert(remark).second : known.insert(live.operation.returned).second) {
        operations_.push_back(std::move(live.operation));
      }
    }
  }

  // The breadcrumbs for work before the ring may have been reclaimed, but its openings name every stream that
  // was still busy.
  std::vector<Breadcrumb> finished_out_of_sight(const Part& flight) const {
    std::map<StreamId, Tick> reached;
    for (const Operation& operation : operations_) {
      if (is_queued(operation))
        reached[operation.stream] = std::max(reached[operation.stream], operation.returned);
    }
    for (const StoredOperation& stored : flight.operations) {
      if (!is_live_object(stored)) break;
      if (is_work(stored.operation)) reached.erase(stored.operation.stream);
    }
    std::vector<Breadcrumb> finished;
    finished.reserve(reached.size());
    for (const auto [stream, tick] : reached) finished.push_back({stream, tick});
    return finished;
  }

  std::vector<Entry> operations_;
  Tick whole_until_;
};

}  // namespace

Outline outline_of(const Operation& operation) {
  const auto* launch = operation.succeeded() ? operation.as<GraphLaunch>() : nullptr;
  const auto* remark = operation.stream ? nullptr : operation.as<Gap>();
  return {issued_at(operation), operation.returned, launch != nullptr ? launch->graph : GraphId{},
          remark != nullptr ? static_cast<uint32_t>(hash_of_text(remark->reason).low | 1) : 0};
}

std::vector<Operation> assemble(StoredParts<StoredOperation> parts, const FileSummary& summary) {
  return Assembler<StoredOperation>::run(parts.full, parts.flight, summary);
}

std::vector<Outline> assemble(StoredParts<StoredOutline> parts, const FileSummary& summary) {
  return Assembler<StoredOutline>::run(parts.full, parts.flight, summary);
}

}  // namespace culprit
