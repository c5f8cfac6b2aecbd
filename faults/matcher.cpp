#include "faults/matcher.h"

#include <utility>

#include "base/units.h"
#include "faults/unused_rule.h"

namespace culprit {
namespace {

uint64_t bytes_of(const Operation& call) {
  if (const auto* alloc = call.as<Alloc>()) return alloc->range.size;
  if (const auto* memset = call.as<Memset>()) return memset->to.bytes();
  uint64_t total = 0;
  if (const auto* copy = call.as<Copy>()) {
    for (const Transfer& transfer : copy->transfers) total += transfer.to.bytes();
  }
  return total;
}

bool fits(const Selector& selector, const Subject& subject) {
  const ApiName& api = selector.runtime ? subject.runtime : subject.driver;
  if (api.callback == 0) return false;
  const auto* name = std::get_if<std::string>(&selector.callback);
  if (name == nullptr) return std::get<uint32_t>(selector.callback) == api.callback;
  return *name == "*" || (name->size() == api.exact.size() && *name == lowercase(api.exact));
}

bool is_on(const Rule& rule, const Subject& subject) {
  if (const auto* kind = std::get_if<CallKind>(&rule.on)) return *kind == subject.kind;
  if (const auto* selector = std::get_if<Selector>(&rule.on)) return fits(*selector, subject);
  const auto& name = std::get<std::string>(rule.on);
  return name == subject.driver.plain || name == subject.runtime.plain;
}

bool can_take(Fault fault, const Subject& subject) {
  const Operation& call = subject.call;
  if (fault.kind == Fault::Kind::drop) return call.is<Copy, Memset, Launch, GraphLaunch>();
  if (fault.kind == Fault::Kind::bit_flip) return subject.has_context && call.is<Copy, Memset, Launch>();
  return subject.has_context || !fault.runs_kernel_first();
}

bool passes_filters(const Rule& rule, const Subject& subject) {
  const Operation& call = subject.call;
  const uint64_t bytes = bytes_of(call);
  return rule.stream.value_or(call.stream) == call.stream &&
         rule.thread.value_or(call.thread) == call.thread && bytes >= rule.min_bytes &&
         (!rule.cap || bytes > *rule.cap - std::min(*rule.cap, subject.device_bytes_in_use)) &&
         (!rule.kernel || (call.is<Launch>() && subject.kernel_matches(*rule.kernel))) &&
         (!rule.site || *rule.site == subject.site());
}

}  // namespace

Matcher::Matcher(std::vector<Rule> rules, uint64_t seed) : seed_(seed) {
  for (Rule& rule : rules) rules_.push_back({std::move(rule)});
}

std::vector<Hit> Matcher::match(const Subject& subject) {
  std::vector<Hit> hits;
  bool driver_selected = false;
  bool runtime_selected = false;
  for (uint64_t index = 0; auto& [rule, seen, injected] : rules_) {
    const uint64_t rule_index = index++;
    if (!is_on(rule, subject)) continue;
    // Even a selector that is spent hides those after it.
    const auto* selector = std::get_if<Selector>(&rule.on);
    if (selector != nullptr && std::exchange(selector->runtime ? runtime_selected : driver_selected, true))
      continue;
    if (injected == rule.count || !can_take(rule.fault, subject) || !passes_filters(rule, subject) ||
        ++seen <= rule.skip) {
      continue;
    }
    const uint64_t draw = seeded_draw(seeded_draw(seed_, rule_index), seen);
    if (draw % 100 >= rule.percent) continue;
    ++injected;
    hits.emplace_back(Hit{rule.fault, rule.text}).fault.draw = draw / 100;
  }
  return hits;
}

std::vector<std::string> Matcher::unused_rules() const {
  std::vector<std::string> notes;
  for (const auto& [rule, seen, injected] : rules_) {
    if (injected != 0 || !rule.is_meant_to_fire()) continue;
    notes.push_back(note_on_unused(rule, seen != 0 ? Matches::some : Matches::none));
  }
  return notes;
}

std::optional<uint64_t> Matcher::memory_cap() const {
  std::optional<uint64_t> least;
  for (const Counted& counted : rules_) {
    if (const auto cap = counted.rule.cap) least = std::min(*cap, least.value_or(*cap));
  }
  return least;
}

}  // namespace culprit
