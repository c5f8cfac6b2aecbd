#pragma once

#include "live/campaign.h"
#include "verdict/finding.h"

// The delays of live runs, as their traces show them.

namespace culprit {

// Longer than the host took from any piece of work to the call that proved it complete, up to a second. It is
// one of a few round values, so that every machine of a campaign comes to the same.
std::chrono::nanoseconds delay_for(std::span<const Trace> traces);

// The rule of each delay that was injected, in the order of issue.
std::vector<std::string> delay_rules(std::span<const Trace> traces);

// A rule that delays the same call in another run.
std::string delay_rule(const Trace& trace, const Operation& work, std::chrono::nanoseconds delay);

// Moves the trace that the finding is about from the run to `trace`. `symptom` completes "the program ...".
Finding describe_delays(LiveRun& failed, const std::string& symptom, std::chrono::nanoseconds delay,
                        Trace& trace);

}  // namespace culprit
