#include <algorithm>
#include <set>

#include "base/error.h"
#include "diagnose/describe.h"
#include "diagnose/names.h"
#include "replay/prove/provers.h"

namespace culprit {
namespace {

// The longest first, since it shows a race most reliably.
constexpr std::array<uint64_t, 4> delays_in_nanoseconds{1'000'000, 100'000, 10'000, 1'000};
// Which warps sleep is drawn from the seed, and one draw may keep a pair in its usual order.
constexpr uint64_t seeds_per_delay = 2;

// For each kernel, the first and last launch at each of its call sites.
using Kernels = std::vector<std::vector<OpId>>;

Kernels kernels_with_shared_memory(const Model& model, const Footprints& footprints,
                                   const std::function<bool(OpId)>& in_scope) {
  std::map<Site, std::pair<OpId, OpId>> sites;
  for (const Operation& operation : model.operations()) {
    if (!footprints.of(operation.id).uses_shared_memory || !in_scope(operation.id)) continue;
    sites.try_emplace(site_of(operation), operation.id, operation.id).first->second.second = operation.id;
  }
  std::map<KernelId, std::set<OpId>> by_kernel;
  for (const auto& [site, launches] : sites) by_kernel[site.kernel].insert({launches.first, launches.second});
  Kernels kernels;
  for (const auto& [kernel, launches] : by_kernel) kernels.emplace_back(launches.begin(), launches.end());
  return kernels;
}

std::string lines_of(const std::vector<RacecheckAccess>& accesses) {
  std::vector<std::string> places;
  std::string text;
  for (const RacecheckAccess& access : accesses) {
    std::string place = std::format("{} at {}", access.write ? "write" : "read",
                                    access.line.empty() ? std::format("+{:#x}", access.offset) : access.line);
    if (places.size() == 6 || std::ranges::find(places, place) != places.end()) continue;
    text += (places.empty() ? "" : ", ") + place;
    places.push_back(std::move(place));
  }
  return text;
}

class KernelRaceSearch {
 public:
  explicit KernelRaceSearch(Investigation& investigation)
      : investigation_(investigation), trace_(investigation.model().trace()) {}

  void search(Kernels kernels) {
    while (!kernels.empty()) {
      const auto plan = sweep(kernels, {});
      if (!plan) return;
      const size_t index = narrow(*plan, kernels);
      examine(kernels[index]);
      kernels.erase(kernels.begin() + static_cast<ptrdiff_t>(index));
    }
  }

 private:
  static Plan jittering(Plan plan, std::span<const std::vector<OpId>> kernels) {
    plan.jitter.launches.clear();
    for (const std::vector<OpId>& launches : kernels) {
      plan.jitter.launches.insert(plan.jitter.launches.end(), launches.begin(), launches.end());
    }
    return plan;
  }

  bool changes(const Plan& plan, Trust trust) {
    investigation_.bench().progress(
        std::format("jittering warps by up to {} us", plan.jitter.nanoseconds / 1000));
    return investigation_.shows(plan, investigation_.run(plan), trust);
  }

  std::vector<Plan> plans_for(std::span<const std::vector<OpId>> kernels,
                              const std::vector<uint64_t>& offsets) const {
    std::vector<Plan> plans;
    for (const uint64_t nanoseconds : delays_in_nanoseconds) {
      for (uint64_t seed = 0; seed < seeds_per_delay; ++seed) {
        Plan& plan = plans.emplace_back(jittering(investigation_.base(), kernels));
        plan.seed = plans.size();
        plan.jitter.nanoseconds = nanoseconds;
        plan.jitter.offsets = offsets;
      }
    }
    return plans;
  }

  std::optional<Plan> sweep(const Kernels& kernels, const std::vector<uint64_t>& offsets) {
    for (const Plan& plan : plans_for(kernels, offsets)) {
      if (changes(plan, Trust::steady)) return plan;
    }
    return std::nullopt;
  }

  size_t narrow(const Plan& plan, const Kernels& kernels) {
    std::span<const std::vector<OpId>> rest = kernels;
    while (rest.size() > 1) {
      const auto half = rest.first(rest.size() / 2);
      rest = changes(jittering(plan, half), Trust::steady) ? half : rest.subspan(half.size());
    }
    return static_cast<size_t>(rest.data() - kernels.data());
  }

  // Nothing if racecheck is not installed, or could not finish.
  std::optional<std::vector<RacecheckAccess>> racecheck(OpId launch) const {
    investigation_.bench().progress("running racecheck on " + short_name(trace_, trace_[launch]));
    const std::string& kernel = trace_.kernels.at(trace_[launch].as<Launch>()->kernel).name;
    try {
      const auto run = investigation_.bench().sanitize(
          investigation_.control().plan(), {"--tool", "racecheck", "--kernel-name", "kne=" + kernel});
      if (run && errors_in(run->log)) return racecheck_errors(run->log);
    } catch (const CannotTell& problem) {
      investigation_.report().notes.emplace_back(problem.what());
    }
    return std::nullopt;
  }

  // Prefers one launch to all of them, so that the finding can name it.
  std::optional<Proof> prove(const std::vector<OpId>& launches, const std::vector<uint64_t>& offsets,
                             Trust trust) {
    for (Plan plan : plans_for({&launches, 1}, offsets)) {
      if (!changes(plan, trust)) continue;
      for (const OpId launch : launches) {
        plan.jitter.launches = {launch};
        if (auto proof = investigation_.prove(plan, trust); proof && !proof->mends) return proof;
      }
    }
    return std::nullopt;
  }

  void examine(const std::vector<OpId>& launches) {
    const auto errors = racecheck(launches.front());
    const bool has_errors = errors && !errors->empty();
    std::optional<Proof> proof = prove(launches, {}, Trust::stable);
    if (proof && !proof->error && errors && !has_errors) {
      investigation_.report().notes.push_back(
          std::format("warp jitter in {} gives {}, but racecheck finds no error in it",
                      mention(trace_, launches.front()), proof->symptom));
      return;
    }
    if (!proof && has_errors) {
      // Atomics may rightly give another result under any jitter, so it goes only where racecheck points.
      std::vector<uint64_t> offsets;
      std::ranges::transform(*errors, std::back_inserter(offsets), &RacecheckAccess::offset);
      proof = prove(launches, offsets, Trust::steady);
    }
    const std::string kernel = mention(trace_, launches.front());
    if (proof) {
      add_finding(*proof, errors.value_or(std::vector<RacecheckAccess>{}));
    } else if (!errors) {
      investigation_.report().doubts.push_back(
          std::format("warp jitter in {} changes a result; atomics may do that rightly, and racecheck could "
                      "not be run to tell",
                      kernel));
    } else if (has_errors) {
      investigation_.report().notes.push_back(
          std::format("racecheck reports errors in {} ({}), but jitter there changes no result", kernel,
                      lines_of(*errors)));
    }
  }

  void add_finding(const Proof& proof, const std::vector<RacecheckAccess>& errors) {
    const Operation& launch = trace_[proof.plan.jitter.launches.front()];
    Finding finding{
        .kind = FindingKind::kernel_race,
        .summary = std::format("the result of {} depends on the timing of its own warps",
                               short_name(trace_, launch)),
        .operations = {{Role::guilty, launch.id}},
        .fix = "put a __syncthreads() between the write to shared memory and its use by other warps"};
    finding.count = static_cast<uint64_t>(
        std::ranges::count(investigation_.model().operations(), site_of(launch), site_of));
    finding.facts.push_back({"racecheck", errors.empty()
                                              ? "it gave no lines; it needs compute-sanitizer on the PATH"
                                              : lines_of(errors)});
    finding.facts.push_back(proof.fact(
        std::format("warps delayed by up to {} us", proof.plan.jitter.nanoseconds / 1000), "with no delay"));
    investigation_.add(std::move(finding), proof);
  }

  Investigation& investigation_;
  const Trace& trace_;
};

}  // namespace

void find_kernel_races(Investigation& investigation, const std::function<bool(OpId)>& in_scope) {
  const Footprints& footprints = investigation.control().measurement().footprints;
  KernelRaceSearch(investigation)
      .search(kernels_with_shared_memory(investigation.model(), footprints, in_scope));
}

}  // namespace culprit
