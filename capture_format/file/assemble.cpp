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

bool is_live_object(const StoredOperation& stored) { return stored.serial == 0; }

class Assembler {
 public:
  // The gap goes where the first operation is missing. Nothing entered before it can depend on a missing one,
  // which had not yet returned to the program.
  void add_full(StoredPart& part, const FileSummary& summary) {
    std::ranges::stable_sort(part.operations, {}, &StoredOperation::serial);
    operations_.reserve(part.operations.size() + 1);
    bool whole = !part.lost_its_start();
    for (StoredOperation& call : part.operations) {
      if (is_live_object(call)) continue;
      const bool in_snapshot = call.serial == StoredPart::in_snapshot;
      whole = whole && (in_snapshot || call.serial == operations_.size() + 1);
      if (whole || in_snapshot) whole_until_ = std::max(whole_until_, call.operation.returned);
      operations_.push_back(std::move(call.operation));
    }
    if (part.lost_its_start()) {
      add_live_objects(part);
      operations_.push_back(gap_after({}, {"the operations before this point were reclaimed", false}));
    }
    Gap loss{why_it_stopped(summary.header.stopped), !summary.ring};
    if (summary.torn) loss = {"the file is cut short here"};
    if (loss.reason.empty() && !whole && !part.lost_its_start()) {
      loss = {"a call was being recorded when the process ended"};
    }
    if (!loss.reason.empty()) operations_.push_back(gap_after(whole_until_, std::move(loss)));
  }

  void add_flight(StoredPart& part, const RingHeader& ring) {
    Operation lost = gap_after(whole_until_, {"the ring has reclaimed earlier operations", false});
    if (part.lost_its_start()) lost.finished = finished_out_of_sight(part);
    Tick last = whole_until_;
    for (StoredOperation& call : part.operations) {
      last = std::max(last, call.operation.returned);
      if (!is_live_object(call)) operations_.push_back(std::move(call.operation));
    }
    if (part.lost_its_start()) {
      add_live_objects(part);
      operations_.push_back(std::move(lost));
    }
    if (ring.stopped != StopReason::none)
      operations_.push_back(gap_after(last, {why_it_stopped(ring.stopped)}));
  }

  std::vector<Operation> finish() && {
    std::ranges::stable_sort(operations_, {}, issued_at);
    return std::move(operations_);
  }

 private:
  void add_live_objects(StoredPart& part) {
    std::unordered_set<Tick> known;
    for (const Operation& operation : operations_) known.insert(operation.returned);
    std::unordered_set<std::string> remarks;
    for (StoredOperation& live : part.operations) {
      if (!is_live_object(live)) continue;
      // A gap in no stream is the writer's remark on the opening, and has no tick of its own.
      const auto* remark = live.operation.stream ? nullptr : live.operation.as<Gap>();
      if (remark != nullptr ? remarks.insert(remark->reason).second
                            : known.insert(live.operation.returned).second) {
        operations_.push_back(std::move(live.operation));
      }
    }
  }

  // The breadcrumbs for work before the ring may have been reclaimed, but its openings name every stream that
  // was still busy.
  std::vector<Breadcrumb> finished_out_of_sight(const StoredPart& flight) const {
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

  std::vector<Operation> operations_;
  Tick whole_until_;
};

}  // namespace

std::vector<Operation> assemble(StoredPart full, StoredPart flight, const FileSummary& summary) {
  Assembler assembler;
  assembler.add_full(full, summary);
  if (summary.ring) assembler.add_flight(flight, *summary.ring);
  return std::move(assembler).finish();
}

}  // namespace culprit
