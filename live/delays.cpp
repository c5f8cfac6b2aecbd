#include "live/delays.h"

#include <algorithm>

#include "base/search.h"
#include "base/units.h"
#include "capture_format/order/precedence.h"
#include "diagnose/blame.h"
#include "diagnose/describe.h"
#include "diagnose/names.h"
#include "faults/rule.h"

namespace culprit {
namespace {

using namespace std::chrono_literals;

constexpr std::array round_delays{20ms, 100ms, 500ms, 1000ms};
// The host may go on after its last CUDA call.
constexpr uint64_t unseen_host_nanoseconds = 50'000'000;
constexpr size_t most_delays_listed = 8;

uint64_t longest_wait_for_proof(const Trace& trace) {
  const Precedence precedence(trace.operations);
  std::unordered_map<Tick, uint64_t> times;
  for (const Operation& operation : trace.operations) times[operation.returned] = operation.nanoseconds;
  uint64_t longest = 0;
  for (const Operation& operation : trace.operations) {
    if (!operation.succeeded() || !is_work(operation) || operation.is<Gap>()) continue;
    const auto proof = times.find(precedence.known_complete_at(operation.id));
    // Work that nothing waits for can matter at any time.
    const uint64_t until =
        proof != times.end() ? proof->second : trace.operations.back().nanoseconds + unseen_host_nanoseconds;
    longest = std::max(longest, until - std::min(until, operation.nanoseconds));
  }
  return longest;
}

// The user's own rules may have hit the same call.
std::string own_delay_rule(const Operation& operation) {
  const std::string& rules = operation.injected.rule;
  const std::string_view last = trimmed(std::string_view(rules).substr(rules.rfind(';') + 1));
  return last.find(",site=") != std::string::npos && last.find("do=delay") != std::string::npos
             ? std::string(last)
             : "";
}

std::string fix_for(const Operation& delayed) {
  const auto* copy = delayed.as<Copy>();
  if (copy != nullptr && std::ranges::any_of(copy->transfers, &Region::on_host, &Transfer::to)) {
    return std::format("synchronize with stream {} before the host reads what #{} copies", delayed.stream,
                       delayed.id);
  }
  return std::format("make whatever uses the results or the memory of #{} wait for it", delayed.id);
}

}  // namespace

std::chrono::nanoseconds delay_for(std::span<const Trace> traces) {
  std::chrono::nanoseconds longest{};
  for (const Trace& trace : traces)
    longest = std::max(longest, std::chrono::nanoseconds(longest_wait_for_proof(trace)));
  const auto* enough = first_where(round_delays, [&](auto delay) { return delay > longest * 5 / 4; });
  return enough != nullptr ? *enough : round_delays.back();
}

std::vector<std::string> delay_rules(std::span<const Trace> traces) {
  std::vector<std::string> rules;
  for (const Trace& trace : traces) {
    for (const Operation& operation : trace.operations) {
      std::string rule = own_delay_rule(operation);
      if (!rule.empty() && !contains(rules, rule)) rules.push_back(std::move(rule));
    }
  }
  return rules;
}

std::string delay_rule(const Trace& trace, const Operation& work, std::chrono::nanoseconds delay) {
  const Operation& call = work.in_graph ? trace[work.in_graph] : work;
  const SiteKey site = site_key(trace, call);
  const auto earlier = std::ranges::count_if(
      std::span(trace.operations).first(call.id.value - 1), [&](const Operation& other) {
        return !other.in_graph && other.body.index() == call.body.index() && site_key(trace, other) == site;
      });
  return rule_for_one_call(live_kind_of(trace, call), site, static_cast<uint64_t>(earlier),
                           "delay:" + format_duration(delay));
}

Finding describe_delays(LiveRun& failed, const std::string& symptom, std::chrono::nanoseconds delay,
                        Trace& trace) {
  Finding finding{
      .kind = FindingKind::program_failed,
      .summary = std::format("the program {} when its work is {} late", symptom, format_duration(delay)),
      .error = failed.fatal_error()};
  const auto is_delayed = [](const Operation& operation) { return !own_delay_rule(operation).empty(); };
  Trace* delayed = first_where(
      failed.traces, [&](const Trace& some) { return std::ranges::any_of(some.operations, is_delayed); });
  if (delayed == nullptr) return finding;
  trace = std::move(*delayed);
  for (const Operation& operation : trace.operations) {
    if (is_delayed(operation) && finding.operations.size() < most_delays_listed)
      finding.operations.push_back({Role::delayed, operation.id});
  }
  const Operation& last = trace[finding.operations.back().operation];
  if (finding.operations.size() == 1) {
    finding.summary = std::format("the program {} when {} is {} late, so something does not wait for it",
                                  symptom, short_name(trace, last), format_duration(delay));
    finding.fix = fix_for(last);
  }
  const Blame blame = assign_blame(trace).value_or(Blame{});
  for (const Candidate& candidate : blame.candidates) {
    if (!is_delayed(trace[candidate.operation]) && finding.facts.size() < most_delays_listed) {
      finding.facts.push_back(
          {"running", mention(trace, candidate.operation) + " was in flight at the fault"});
    }
  }
  return finding;
}

}  // namespace culprit
