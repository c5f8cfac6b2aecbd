#include "replay/prove/failed_run.h"

#include "base/search.h"
#include "base/timings.h"
#include "capture_format/memory/span_map.h"
#include "replay/probe/blind_spots.h"

namespace culprit {
namespace {

// Each that is not the one costs a new worker.
constexpr size_t most_writers = 6;
constexpr size_t most_spans = 256;
// In a pool, an argument leads to all that lies behind it.
constexpr uint64_t reach_of_pointer = 16 << 20;

// A fault takes the launch's own footprint with it, so this goes by its arguments.
SpanMap<bool> device_memory_reached_by(const Model& model, OpId launch) {
  SpanMap<bool> reached;
  for (const Range range : BlindSpots(model).ranges_of(model.trace()[launch])) {
    if (!model.is_host_address(range.begin))
      reached.assign({{range.begin, std::min(range.size, reach_of_pointer)}}, true);
  }
  return reached;
}

// Takes from `wanted` the bytes that the operation writes, and gives them.
std::vector<Span> take_written(SpanMap<bool>& wanted, std::span<const Access> accesses) {
  std::vector<Span> written;
  for (const Access& access : accesses) {
    if (!writes(access.kind) || is_assumed(access.kind)) continue;
    wanted.for_each(access.span, [&](const Span& bytes, bool) { written.push_back(bytes); });
    wanted.erase(access.span);
  }
  return written;
}

auto before(const Model& model, OpId end) {
  return model.operations().first(end.value - 1) | std::views::reverse |
         std::views::filter([&model](const Operation& operation) { return model.runs(operation.id); });
}

bool flows_from(const Model& model, const Footprints& footprints, OpId readback,
                const std::set<Site>& sites) {
  SpanMap<bool> wanted;
  const auto follow = [&](const Operation& operation, std::span<const Access> accesses) {
    for (const Access& access : accesses) {
      if (reads(access.kind)) wanted.assign(access.span, true);
    }
    return sites.contains(site_of(operation));
  };
  const Operation& copy = model.trace()[readback];
  if (follow(copy, footprints.accesses_of(model, copy))) return true;
  for (const Operation& operation : before(model, readback)) {
    const std::vector<Access> accesses = footprints.accesses_of(model, operation);
    if (!take_written(wanted, accesses).empty() && follow(operation, accesses)) return true;
  }
  return false;
}

}  // namespace

OpId writer_of_bad_input(Investigation& investigation, OpId launch) {
  const Phase phase("tracing the bad input");
  const Model& model = investigation.model();
  const Footprints& footprints = investigation.control().measurement().footprints;
  SpanMap<bool> wanted = device_memory_reached_by(model, launch);
  size_t tried = 0;
  for (const Operation& operation : before(model, launch)) {
    if (wanted.empty() || tried == most_writers) break;
    const std::vector<Span> written = take_written(wanted, footprints.accesses_of(model, operation));
    if (written.empty() || written.size() > most_spans) continue;
    ++tried;
    Plan plan = investigation.control().plan();
    for (const Span& bytes : written) plan.changes.overwrites.push_back({launch, bytes, 0});
    // A fault that comes later costs a worker, and tells nothing more.
    const Operation* next = first_where(model.operations().subspan(launch.value),
                                        [&](const Operation& later) { return model.runs(later.id); });
    if (next != nullptr) plan.task = task::Peek{next->id};
    const Outcome outcome = investigation.bench().runner.run(plan);
    if (!outcome.fault && !outcome.timed_out) return operation.id;
  }
  return {};
}

void note_where_the_recording_went_wrong(Investigation& investigation) {
  Control& control = investigation.control();
  if (control.is_sound()) return;
  const Model& model = investigation.model();
  const Footprints& footprints = control.measurement().footprints;
  const Remark divergence = control.divergence(control.outcome());
  if (divergence.error || !footprints.has(divergence.at)) return;

  std::set<Site> sites;
  for (const Finding& finding : investigation.ledger().findings()) {
    for (const Involved& involved : finding.operations) {
      if (is_essential(involved.role)) sites.insert(site_of(model.trace()[involved.operation]));
    }
  }
  if (!sites.empty() && flows_from(model, footprints, divergence.at, sites))
    investigation.ledger().notes.push_back({Remark::Reason::recording_went_wrong, divergence.at});
}

}  // namespace culprit
