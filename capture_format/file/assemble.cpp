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

bool is_live_object(const Outline& outline) { return outline.serial == 0; }

// One thread's operations are in order already, and sorting them anyway would take longer than reading them.
void sort_by(Outlines& outlines, auto key) {
  if (!std::ranges::is_sorted(outlines, {}, key)) std::ranges::stable_sort(outlines, {}, key);
}

class Assembler {
 public:
  static Assembly run(StoredParts& parts, const FileSummary& summary) {
    Assembler assembler;
    assembler.add_full(parts.full, summary);
    if (summary.ring) assembler.add_flight(parts.flight, *summary.ring);
    sort_by(assembler.operations_, &Outline::issued);
    return {std::move(assembler.operations_), std::move(assembler.gaps_)};
  }

 private:
  void add_gap(Operation&& gap) {
    operations_.emplace_back(outline_of(gap)).size = static_cast<uint32_t>(gaps_.size());
    gaps_.push_back(std::move(gap));
  }

  // The gap goes where the first operation is missing. Nothing entered before it can depend on a missing one,
  // which had not yet returned to the program.
  void add_full(StoredPart& part, const FileSummary& summary) {
    Outlines live;
    std::ranges::copy_if(part.operations, std::back_inserter(live), is_live_object);
    operations_ = std::move(part.operations);
    std::erase_if(operations_, is_live_object);
    sort_by(operations_, &Outline::serial);
    bool whole = !part.lost_its_start();
    for (uint64_t serial = 0; const Outline& call : operations_) {
      const bool in_snapshot = call.serial == serial_in_snapshot;
      whole = whole && (in_snapshot || call.serial == ++serial);
      if (whole || in_snapshot) whole_until_ = std::max(whole_until_, call.returned);
    }
    if (part.lost_its_start()) {
      add_live_objects(live);
      add_gap(gap_after({}, {"the operations before this point were reclaimed", false}));
    }
    Gap loss{why_it_stopped(summary.header.stopped), !summary.ring};
    if (summary.torn) loss = {"the file is cut short here"};
    if (loss.reason.empty() && !whole && !part.lost_its_start()) {
      loss = {"a call was being recorded when the process ended"};
    }
    if (!loss.reason.empty()) add_gap(gap_after(whole_until_, std::move(loss)));
  }

  void add_flight(const StoredPart& part, const RingHeader& ring) {
    Operation lost = gap_after(whole_until_, {"the ring has reclaimed earlier operations", false});
    if (part.lost_its_start()) lost.finished = finished_out_of_sight(part);
    Tick last = whole_until_;
    for (const Outline& call : part.operations) {
      last = std::max(last, call.returned);
      if (!is_live_object(call)) operations_.push_back(call);
    }
    if (part.lost_its_start()) {
      add_live_objects(part.operations);
      add_gap(std::move(lost));
    }
    if (ring.stopped != StopReason::none) add_gap(gap_after(last, {why_it_stopped(ring.stopped)}));
  }

  // Adds those whose own call is not there.
  void add_live_objects(const Outlines& stored) {
    std::unordered_set<Tick> missing;
    for (const Outline& live : stored) {
      if (is_live_object(live)) missing.insert(live.returned);
    }
    for (const Outline& operation : operations_) missing.erase(operation.returned);
    std::unordered_set<uint32_t> remarks;
    for (const Outline& live : stored) {
      if (!is_live_object(live)) continue;
      // A gap in no stream is the writer's remark on the opening, and has no tick of its own.
      if (live.remark != 0 ? remarks.insert(live.remark).second : missing.erase(live.returned) != 0)
        operations_.push_back(live);
    }
  }

  // The breadcrumbs for work before the ring may have been reclaimed, but its openings name every stream that
  // was still busy.
  std::vector<Breadcrumb> finished_out_of_sight(const StoredPart& flight) const {
    std::map<StreamId, Tick> reached;
    for (const Outline& operation : operations_) {
      if (operation.is_queued)
        reached[operation.stream] = std::max(reached[operation.stream], operation.returned);
    }
    for (const Outline& stored : flight.operations) {
      if (!is_live_object(stored)) break;
      if (stored.is_work) reached.erase(stored.stream);
    }
    std::vector<Breadcrumb> finished;
    finished.reserve(reached.size());
    for (const auto [stream, tick] : reached) finished.push_back({stream, tick});
    return finished;
  }

  Outlines operations_;
  std::vector<Operation> gaps_;
  Tick whole_until_;
};

}  // namespace

Assembly assemble(StoredParts parts, const FileSummary& summary) { return Assembler::run(parts, summary); }

}  // namespace culprit
