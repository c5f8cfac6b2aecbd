#include "diagnose/failures.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/search.h"
#include "base/units.h"
#include "capture_format/memory/timeline.h"
#include "diagnose/describe.h"

namespace culprit {
namespace {

constexpr size_t most_failed_allocations = 3;

bool ran_out_of_device_memory(const Operation& operation) {
  const auto* alloc = operation.as<Alloc>();
  return alloc != nullptr && is_device_memory(alloc->kind) && operation.result == out_of_memory;
}

}  // namespace

std::vector<Fact> last_failed_allocations(const Trace& trace, const Operation& fault) {
  std::vector<Fact> facts;
  for (const Operation& operation : std::views::reverse(trace.operations)) {
    const auto* alloc = operation.as<Alloc>();
    if (alloc == nullptr || operation.succeeded() || operation.returned >= fault.returned) continue;
    const double seconds =
        static_cast<double>(fault.nanoseconds - std::min(fault.nanoseconds, operation.nanoseconds)) / 1e9;
    facts.push_back({"earlier",
                     std::format("{} of {} failed with {}{} {:.3f} s before", mention(trace, operation.id),
                                 format_size(alloc->range.size), error_name(operation.result),
                                 operation.injected ? " (injected)" : "", seconds),
                     operation.id});
    if (facts.size() == most_failed_allocations) break;
  }
  return facts;
}

// An error path that skips a free shows as the last allocation of a line before its thread's failure. That
// line must come round again, or free its other allocations: else the memory may be meant to stay.
std::string knock_on_note(const Trace& trace) {
  const Operation* starved = first_where(trace.operations, ran_out_of_device_memory);
  const Operation* fault = trace.first_fatal_error();
  if (starved == nullptr || (fault != nullptr && fault->returned < starved->returned)) return {};
  const std::span earlier(trace.operations.data(), starved);
  const MemoryTimeline memory(earlier);
  std::map<ThreadId, std::map<Site, OpId>> latest;
  std::map<OpId, OpId> failure_after;
  std::set<Site> repeated{site_of(*starved)};
  for (const Operation& operation : earlier) {
    if (!operation.succeeded()) {
      for (const auto [site, alloc] : std::exchange(latest[operation.thread], {}))
        failure_after[alloc] = operation.id;
    } else if (const auto* alloc = operation.as<Alloc>(); alloc != nullptr && is_device_memory(alloc->kind)) {
      latest[operation.thread][site_of(operation)] = operation.id;
    }
  }
  for (const Allocation& allocation : memory.allocations().all()) {
    if (allocation.ended_by) repeated.insert(site_of(trace[allocation.made_by]));
  }
  uint64_t left = 0;
  OpId first;
  for (const Allocation& allocation : memory.allocations().all()) {
    if (allocation.ended_by || !failure_after.contains(allocation.made_by) ||
        !repeated.contains(site_of(trace[allocation.made_by]))) {
      continue;
    }
    left += allocation.range.size;
    if (!first) first = allocation.made_by;
  }
  if (!first) return {};
  const Operation& failure = trace[failure_after.at(first)];
  return std::format(
      "{} ran out of memory, which probably follows from {} and its {}: {} allocated just before a failure, "
      "starting with #{}, was never freed",
      mention(trace, starved->id), mention(trace, failure.id), error_name(failure.result), format_size(left),
      first);
}

}  // namespace culprit
