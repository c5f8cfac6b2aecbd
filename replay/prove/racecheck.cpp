#include "replay/prove/racecheck.h"

#include "base/error.h"
#include "base/search.h"
#include "base/timings.h"

namespace culprit {
namespace {

Hazards racecheck_together(Investigation& investigation, std::span<const OpId> launches) {
  const Model& model = investigation.model();
  // Warnings must not crowd the errors out of the log.
  std::vector<std::string> options{"--tool", "racecheck", "--print-limit", "0"};
  for (const OpId launch : launches) {
    const KernelId kernel = model.trace()[launch].as<Launch>()->kernel;
    options.insert(options.end(), {"--kernel-name", "kne=" + model.trace().kernels.at(kernel).name});
  }
  // It is slow, so the run ends at the next launch.
  Plan plan = investigation.control().plan();
  const Operation* next = first_where(
      model.operations().subspan(std::ranges::max(launches).value),
      [&](const Operation& operation) { return operation.is<Launch>() && model.runs(operation.id); });
  if (next != nullptr) plan.task = task::Peek{next->id};

  investigation.bench().progress("running racecheck");
  try {
    const auto run = investigation.bench().sanitize(plan, options);
    if (run && !run->outcome.timed_out && errors_in(run->log)) return racecheck_errors(run->log);
  } catch (const CannotTell& problem) {
    investigation.ledger().notes.push_back(in_words(problem.what()));
  }
  return std::nullopt;
}

}  // namespace

// One run clears all the kernels, as a rule. The log does not say in which kernel a function's error was met,
// so where there are errors, the kernels are halved until each stands alone.
std::vector<Hazards> racecheck(Investigation& investigation, std::span<const OpId> launches) {
  if (launches.empty()) return {};
  const Phase phase("racecheck");
  const Hazards together = racecheck_together(investigation, launches);
  if (launches.size() == 1 || !together || together->empty()) return std::vector(launches.size(), together);
  std::vector<Hazards> each = racecheck(investigation, launches.first(launches.size() / 2));
  std::ranges::move(racecheck(investigation, launches.subspan(launches.size() / 2)),
                    std::back_inserter(each));
  return each;
}

}  // namespace culprit
