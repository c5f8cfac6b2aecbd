#include <algorithm>

#include "replay/prove/provers.h"
#include "replay/prove/suspect_text.h"

namespace culprit {
namespace {

// The first is not a number, or -1. The second is large and positive, which a maximum or a comparison needs.
constexpr std::array<uint8_t, 2> fills{0xff, 0x7b};
constexpr size_t most_spans = 256;

Plan filling(const Investigation& investigation, const Suspect& suspect, OpId before, uint8_t value) {
  Plan plan = investigation.base();
  plan.ignored_byte = value;
  for (const Span& span : std::span(suspect.bytes).first(std::min(suspect.bytes.size(), most_spans))) {
    plan.overwrites.push_back({before, span, value});
  }
  return plan;
}

// Suspects are tried from the last to the first. An earlier reader of the same allocation would only show
// the later one's symptom.
bool is_reported(const Report& report, const Suspect& suspect) {
  return std::ranges::any_of(report.findings, [&](const Finding& finding) {
    return finding.kind == suspect.kind && finding.operations.back().operation == suspect.allocation;
  });
}

}  // namespace

bool prove_uninitialized_read(Investigation& investigation, const SuspectGroup& group) {
  for (const Suspect& suspect : group.instances) {
    if (Report& report = investigation.report(); is_reported(report, suspect)) {
      report.lesser_doubts.push_back(std::format(
          "#{} also reads unwritten bytes of that allocation, and was not tried", suspect.operation));
      return true;
    }
    for (const uint8_t value : fills) {
      // Filling just before the launch shows that this reader is one that matters.
      const Plan at_launch = filling(investigation, suspect, suspect.operation, value);
      if (!investigation.shows(at_launch, investigation.run(at_launch))) continue;
      // Filling at the allocation, or at the free, is the proof: a write that the probe missed would undo it.
      const auto proof = investigation.prove(
          filling(investigation, suspect, suspect.other ? suspect.other : suspect.allocation, value));
      if (!proof || proof->mends) continue;
      Finding finding = describe_suspect(investigation.model(), suspect, group.count);
      finding.facts.push_back(proof->fact(std::format("with {:#x} in those bytes", value), "with zeros"));
      investigation.add(std::move(finding), *proof);
      return true;
    }
  }
  return false;
}

}  // namespace culprit
