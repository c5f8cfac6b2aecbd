#include "diagnose/fleet.h"

#include <algorithm>
#include <set>

#include "base/search.h"
#include "diagnose/describe.h"
#include "diagnose/health.h"
#include "diagnose/names.h"

namespace culprit {
namespace {

constexpr std::string_view nothing_in_flight = "(nothing in flight)";

std::vector<FaultGroup> group(const std::multimap<std::string, std::string>& pairs) {
  std::vector<FaultGroup> groups;
  std::set<std::pair<std::string, std::string>> seen;
  for (const auto& [name, other] : pairs) {
    if (groups.empty() || groups.back().name != name) groups.push_back({name});
    ++groups.back().faults;
    if (seen.emplace(name, other).second) ++groups.back().spread;
  }
  std::ranges::stable_sort(groups, std::greater(), &FaultGroup::faults);
  return groups;
}

std::string conclude(const std::vector<FleetFault>& faults, const FleetSummary& summary) {
  if (summary.by_gpu.empty()) return faults.empty() ? "" : "every fault was injected";
  const FaultGroup& kernel = summary.by_kernel.front();
  const FaultGroup& gpu = summary.by_gpu.front();
  // A kernel that is always running is among the candidates of every fault.
  std::set<std::string> healthy_gpus_where_guilty;
  for (const FleetFault& fault : faults) {
    if (!fault.injected && !fault.bad_hardware && fault.certain && fault.suspects.front() == kernel.name)
      healthy_gpus_where_guilty.insert(fault.gpu);
  }
  if (healthy_gpus_where_guilty.size() > 1 && kernel.faults >= gpu.faults) {
    return std::format("suspect the kernel: {} failed on {} GPUs", kernel.name,
                       healthy_gpus_where_guilty.size());
  }
  const FleetFault* bad =
      first_where(faults, [](const FleetFault& fault) { return fault.bad_hardware && !fault.injected; });
  if (bad != nullptr)
    return std::format("suspect the card: NVML reports hardware errors on {} in {}", bad->gpu, bad->host);
  if (summary.by_gpu.size() == 1 && gpu.faults == 1)
    return "only one process faulted, which cannot tell a bad kernel from a bad card";
  if (kernel.spread > 1 && kernel.faults >= gpu.faults && kernel.name != nothing_in_flight) {
    return std::format("{} was in flight at faults on {} GPUs, which points away from the cards", kernel.name,
                       kernel.spread);
  }
  if (gpu.spread > 1 && gpu.faults > kernel.faults) {
    return std::format("suspect the card: {} different kernels failed on {}", gpu.spread, gpu.name);
  }
  if (summary.by_gpu.size() == 1) {
    return std::format("every fault was on {}; run the job on another GPU to tell the kernel from the card",
                       gpu.name);
  }
  return "no kernel and no GPU stands out; start with the first fault";
}

}  // namespace

FleetFault summarize_fault(const Trace& trace, const Finding& finding) {
  const Operation& surfaced = *trace.first_fatal_error();
  FleetFault fault{trace.path, trace.process.host,
                   trace.process.started_unix_nanoseconds + surfaced.nanoseconds, surfaced.result};
  ContextId context = surfaced.context;
  for (const Involved& involved : finding.operations) {
    if (!is_essential(involved.role)) continue;
    const Operation& operation = trace[involved.operation];
    fault.injected |= involved.role == Role::injected;
    fault.certain |= involved.role == Role::guilty;
    if (!context) context = operation.context;
    std::string name = short_name(trace, operation);
    if (!contains(fault.suspects, name)) fault.suspects.push_back(std::move(name));
  }
  if (fault.suspects.empty()) fault.suspects.emplace_back(nothing_in_flight);
  if (!context && !trace.contexts.empty()) context = trace.contexts.begin()->first;
  fault.gpu = context ? uuid_text(trace.contexts.at(context).gpu) : "(unknown GPU)";
  fault.bad_hardware = trace.health.contains(context) && points_at_hardware(trace.health.at(context));
  return fault;
}

FleetSummary summarize_fleet(const std::vector<FleetFault>& faults) {
  std::map<std::string, uint64_t> appearances;
  for (const FleetFault& fault : faults) {
    for (const std::string& suspect : fault.suspects) appearances[suspect] += fault.injected ? 0 : 1;
  }
  FleetSummary summary;
  std::multimap<std::string, std::string> gpus_by_kernel;
  std::multimap<std::string, std::string> kernels_by_gpu;
  for (const FleetFault& fault : faults) {
    const std::string& kernel = summary.kernels.emplace_back(std::ranges::max(
        fault.suspects, {}, [&](const std::string& suspect) { return appearances.at(suspect); }));
    if (fault.injected) continue;
    gpus_by_kernel.emplace(kernel, fault.gpu);
    kernels_by_gpu.emplace(fault.gpu, kernel);
  }
  summary.by_kernel = group(gpus_by_kernel);
  summary.by_gpu = group(kernels_by_gpu);
  summary.conclusion = conclude(faults, summary);
  return summary;
}

}  // namespace culprit
