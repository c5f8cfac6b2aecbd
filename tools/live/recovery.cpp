#include "tools/live/recovery.h"

#include <algorithm>

#include "capture_format/allocations.h"
#include "capture_format/units.h"
#include "diagnose/names.h"

namespace culprit {
namespace {

struct Held {
  SiteKey site;
  uint64_t bytes = 0;
  bool freed = false;
  const Trace* trace = nullptr;
  OpId made_by;
  OpId freed_by;
};

std::vector<Held> device_allocations(const LiveRun& run) {
  std::vector<Held> all;
  for (const Trace& trace : run.traces) {
    AllocationMap memory;
    for (const Operation& operation : trace.operations) memory.apply(operation);
    for (const Allocation& allocation : memory.all()) {
      if (is_host_memory(allocation.kind)) continue;
      // The end of its context frees everything, and so shows nothing.
      const bool freed = allocation.freed_by && trace[allocation.freed_by].is<Free>();
      all.push_back({site_key(trace, trace[allocation.made_by]), allocation.range.size, freed, &trace,
                     allocation.made_by, allocation.freed_by});
    }
  }
  return all;
}

std::pair<const Trace*, const Operation*> injected_call(const LiveRun& run, SiteKey site) {
  for (const Trace& trace : run.traces) {
    for (const Operation& operation : trace.operations) {
      if (operation.injected && site_key(trace, operation) == site) return {&trace, &operation};
    }
  }
  return {};
}

std::string next_failure(const Trace& trace, const Operation& injected) {
  for (const Operation& later : std::span(trace.operations).subspan(injected.id.value)) {
    if (!later.succeeded())
      return std::format("went on until {} failed with {}, and ", short_name(trace, later),
                         error_name(later.result));
  }
  return {};
}

}  // namespace

std::string_view kind_name(Recovery::Kind kind) {
  return std::array{"not reached", "recovered", "clean error", "other output", "leak", "hang", "crash"}.at(
      static_cast<size_t>(kind));
}

Baseline::Baseline(const LiveRun& first, const LiveRun& second) : exit_code_(first.status.code) {
  if (first.output == second.output) output_ = first.output;
  const std::vector<Held> allocations = device_allocations(first);
  for (const Held& held : allocations) tidy_sites_.insert(held.site);
  for (const Held& held : allocations) {
    if (!held.freed) tidy_sites_.erase(held.site);
  }
}

Recovery Baseline::judge(const LiveRun& run, SiteKey failed_site) const {
  using Kind = Recovery::Kind;
  const auto [trace, injected] = injected_call(run, failed_site);
  if (injected == nullptr) return {Kind::not_reached};
  if (run.status.timed_out) return {Kind::hang, run.status.text()};
  // A fatal error that was itself injected is one more that the program should report.
  const bool meant = injected->injected.effect == Injection::Effect::fault || is_fatal(injected->result);
  if (const Result fatal = run.fatal_error(); fatal && !meant)
    return {Kind::crash, "went on, and met " + error_name(fatal)};
  if (run.status.signal != 0) return {Kind::crash, run.status.text()};

  Recovery recovery{Kind::recovered};
  for (const Held& held : device_allocations(run)) {
    // Neither a dead context nor a refused free can give memory back.
    if (meant || injected->is<Free>() || !tidy_sites_.contains(held.site)) continue;
    if (!held.freed) recovery.leaked_bytes += held.bytes;
    recovery.had_memory_to_free |=
        held.trace == trace && held.made_by < injected->id && (!held.freed || held.freed_by > injected->id);
  }
  if (run.status.code != exit_code_) {
    recovery.kind = Kind::clean_error;
    recovery.detail = next_failure(*trace, *injected) + run.status.text();
  } else if (run.check_failed || (output_ && run.output != *output_)) {
    recovery.kind = Kind::other_output;
    recovery.detail = std::format("{}{}, but {}", next_failure(*trace, *injected), run.status.text(),
                                  run.check_failed ? "failed its --check" : "printed something else");
  } else if (recovery.leaked_bytes != 0) {
    recovery.kind = Kind::leak;
    recovery.detail = std::format("recovered, but never freed {}", format_size(recovery.leaked_bytes));
  }
  return recovery;
}

void judge_leaks_at_exit(std::span<Recovery* const> recoveries) {
  std::vector<Recovery*> untidy;
  size_t tidy = 0;
  for (Recovery* recovery : recoveries) {
    if (recovery->kind != Recovery::Kind::clean_error || !recovery->had_memory_to_free) continue;
    if (recovery->leaked_bytes != 0) {
      untidy.push_back(recovery);
    } else {
      ++tidy;
    }
  }
  if (untidy.size() >= tidy) return;
  for (Recovery* recovery : untidy) {
    recovery->kind = Recovery::Kind::leak;
    recovery->detail += std::format(" without freeing {}, where other error paths free theirs",
                                    format_size(recovery->leaked_bytes));
  }
}

}  // namespace culprit
