#include "faults/matcher.h"

namespace culprit {
namespace {

CallKind kind_of(const Operation& call) {
  if (const auto* alloc = call.as<Alloc>()) {
    return alloc->kind == MemoryKind::device || alloc->kind == MemoryKind::pool ? CallKind::alloc
                                                                                : CallKind::host_alloc;
  }
  if (call.is<Free>()) return CallKind::free;
  if (call.is<Copy>()) return CallKind::copy;
  if (call.is<Memset>()) return CallKind::memset;
  if (call.is<Launch>()) return CallKind::launch;
  return call.is<Sync>() ? CallKind::sync : CallKind::other;
}

uint64_t bytes_of(const Operation& call) {
  if (const auto* alloc = call.as<Alloc>()) return alloc->range.size;
  if (const auto* memset = call.as<Memset>()) return memset->to.bytes();
  uint64_t total = 0;
  if (const auto* copy = call.as<Copy>()) {
    for (const Transfer& transfer : copy->transfers) total += transfer.to.bytes();
  }
  return total;
}

bool selects(const Rule& rule, const Operation& call, std::string_view api,
             const Matcher::NameTest& kernel_matches) {
  const auto* kind = std::get_if<CallKind>(&rule.on);
  return (kind != nullptr ? *kind == kind_of(call) : std::get<std::string>(rule.on) == api) &&
         (rule.fault.kind != Fault::Kind::drop || is_work(call)) &&
         rule.stream.value_or(call.stream) == call.stream &&
         rule.thread.value_or(call.thread) == call.thread && bytes_of(call) >= rule.min_bytes &&
         (!rule.kernel || (call.is<Launch>() && kernel_matches(*rule.kernel)));
}

}  // namespace

Matcher::Matcher(std::vector<Rule> rules, uint64_t seed) : seed_(seed) {
  for (Rule& rule : rules) rules_.push_back({std::move(rule)});
}

std::vector<Fault> Matcher::match(const Operation& call, std::string_view api,
                                  const NameTest& kernel_matches) {
  std::vector<Fault> faults;
  for (uint64_t index = 0; auto& [rule, seen, injected] : rules_) {
    const uint64_t rule_seed = seeded_draw(seed_, index++);
    if (injected == rule.count || !selects(rule, call, api, kernel_matches) || ++seen <= rule.skip) continue;
    if (seeded_draw(rule_seed, seen) % 100 >= rule.percent) continue;
    ++injected;
    faults.push_back(rule.fault);
  }
  return faults;
}

std::vector<std::string> Matcher::unused_rules() const {
  std::vector<std::string> texts;
  for (const Counted& counted : rules_) {
    if (counted.injected == 0) texts.push_back(counted.rule.text);
  }
  return texts;
}

}  // namespace culprit
