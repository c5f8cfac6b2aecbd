#include "live/recovery.h"

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/units.h"
#include "capture_format/memory/timeline.h"
#include "diagnose/names.h"

namespace culprit {
namespace {

struct Held {
  SiteKey site;
  uint64_t bytes = 0;
  bool freed = false;
};

std::vector<Held> device_allocations(const LiveRun& run) {
  std::vector<Held> all;
  for (const Trace& trace : run.traces) {
    const MemoryTimeline memory(trace.operations);
    for (const Allocation& allocation : memory.allocations().all()) {
      if (is_host_memory(allocation.kind)) continue;
      // The end of its context frees everything, and so shows nothing.
      const bool freed = allocation.ended_by && trace[allocation.ended_by].is<Free>();
      all.push_back({site_key(trace, trace[allocation.made_by]), allocation.range.size, freed});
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

// A shell or a launcher exits with 128 plus the signal that killed its child.
std::string crash_of(const ExitStatus& status) {
  if (status.signal != 0) return status.text();
  for (const int signal : {SIGABRT, SIGSEGV, SIGBUS, SIGILL, SIGFPE}) {
    if (status.code == 128 + signal) return std::format("{} ({})", status.text(), strsignal(signal));
  }
  return {};
}

}  // namespace

Baseline::Baseline(const LiveRun& control, bool has_check) : has_check_(has_check), output_(control.output) {
  for (const Held& held : device_allocations(control)) tidy_sites_.insert(held.site);
  add(control);
}

void Baseline::add(const LiveRun& control) {
  if (output_ != control.output) output_.reset();
  for (const Held& held : device_allocations(control)) {
    if (!held.freed) tidy_sites_.erase(held.site);
  }
  for (const Trace& trace : control.traces) {
    for (const Operation& operation : trace.operations) {
      if (!operation.succeeded()) sites_that_fail_anyway_.insert(site_key(trace, operation));
    }
  }
}

uint64_t Baseline::leaked_bytes(const LiveRun& run) const {
  uint64_t bytes = 0;
  for (const Held& held : device_allocations(run)) {
    if (!held.freed && tidy_sites_.contains(held.site)) bytes += held.bytes;
  }
  return bytes;
}

std::string Baseline::next_failure(const Trace& trace, const Operation& injected) const {
  for (const Operation& later : std::span(trace.operations).subspan(injected.id.value)) {
    if (!later.succeeded() && !later.injected && !sites_that_fail_anyway_.contains(site_key(trace, later))) {
      return std::format("went on until {} failed with {}, and ", short_name(trace, later),
                         error_name(later.result));
    }
  }
  return {};
}

Recovery Baseline::judge(const LiveRun& run, SiteKey failed_site) const {
  using Kind = Recovery::Kind;
  const auto [trace, injected] = injected_call(run, failed_site);
  if (injected == nullptr) return {Kind::not_reached};
  if (run.status.timed_out) return {Kind::hang, run.status.text()};
  // A dead context that was itself injected is one more error that the program should report.
  const bool meant = injected->injected.effect >= Injection::Effect::fault || is_fatal(*injected);
  if (const Result fatal = run.fatal_error(); fatal && !meant)
    return {Kind::crash, "went on, and met " + error_name(fatal)};
  if (std::string crash = crash_of(run.status); !crash.empty()) return {Kind::crash, std::move(crash)};

  // Neither a dead context nor a refused free can give memory back.
  const uint64_t leaked = meant || injected->is<Free>() ? 0 : leaked_bytes(run);
  const std::string went_on = meant ? "" : next_failure(*trace, *injected);
  const std::string ending = went_on + run.status.text();
  if (run.status.code != 0) {
    // Leaving memory to the process's end is no leak.
    return {went_on.empty() ? Kind::clean_error : Kind::unclear,
            leaked == 0 ? ending : std::format("{} without freeing {}", ending, format_size(leaked))};
  }
  if (run.check_failed) return {Kind::other_output, ending + ", but failed its --check"};
  if (!has_check_ && output_ && run.output != *output_)
    return {Kind::other_output, ending + ", but printed something else"};
  if (leaked != 0) return {Kind::leak, "recovered, but never freed " + format_size(leaked)};
  if (!has_check_ && !output_)
    return {Kind::unclear, ending + ", but its output varies by itself; give --check"};
  return {Kind::recovered};
}

}  // namespace culprit
