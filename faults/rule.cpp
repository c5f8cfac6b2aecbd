#include "faults/rule.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>
#include <set>
#include <vector>

#include "base/error.h"
#include "base/search.h"
#include "base/spelling.h"
#include "base/typed_text.h"
#include "base/units.h"

namespace culprit {
namespace {

using Words = std::span<const std::string_view>;

// In the order of Fault::Kind, and then a short form of one error.
constexpr auto fault_kinds = std::to_array<std::string_view>(
    {"illegal-address", "trap", "assert", "delay", "drop", "bitflip", "error", "sticky", "oom"});
constexpr auto keys = std::to_array<std::string_view>(
    {"on", "do", "kernel", "stream", "thread", "site", "min-bytes", "cap", "skip", "count", "percent"});

constexpr auto api_names = std::to_array<std::string_view>({
#include <api_names.inc>
});

// A kernel's name may hold commas, but only inside brackets.
std::vector<std::string_view> split_fields(std::string_view text) {
  std::vector<std::string_view> fields;
  size_t start = 0;
  int depth = 0;
  for (size_t index = 0; index <= text.size(); ++index) {
    const char letter = index < text.size() ? text[index] : ',';
    if (letter == '(' || letter == '<') ++depth;
    if (letter == ')' || letter == '>') --depth;
    if (letter != ',' || (depth > 0 && index < text.size())) continue;
    if (const auto field = trimmed(text.substr(start, index - start)); !field.empty()) {
      fields.push_back(field);
    }
    start = index + 1;
  }
  return fields;
}

uint64_t number(std::string_view value, uint64_t most) {
  const auto parsed = parse_count(value);
  if (!parsed) throw BadInput(std::format("'{}' is not a whole number", value));
  if (*parsed > most) throw BadInput(std::format("{} is over {}", *parsed, most));
  return *parsed;
}

decltype(Rule::on) parse_target(std::string_view value) {
  if (!lowercase(value).starts_with("cu")) {
    return enum_named<CallKind>(value, "a kind of call or a CUDA function");
  }
  const std::string_view name = value.substr(0, value.find('_'));
  if (const auto* found = first_with(api_names, lowercase(name), lowercase)) return std::string(*found);
  throw BadInput(
      std::format("'{}' is not a CUDA function; did you mean '{}'?", value, nearest(name, api_names)));
}

SiteKey parse_site(std::string_view value) {
  SiteKey site;
  const auto [end, error] = std::from_chars(value.begin(), value.end(), site.value, 16);
  if (error != std::errc{} || end != value.end()) {
    throw BadInput(std::format("'{}' is not a site, as `culprit show --stacks` prints them", value));
  }
  return site;
}

Result parse_code(std::string_view whole, std::string_view code) {
  const auto number = parse_count(code);
  const auto result = number && *number <= 999 ? Result{static_cast<int32_t>(*number)} : error_named(code);
  if (!result || !*result) {
    if (const auto meant = result ? std::nullopt : misspelt(code, error_names()))
      throw BadInput(std::format("'{}' is not a CUDA error; did you mean '{}'?", code, *meant));
    throw BadInput(std::format("'{}' needs a CUDA error from 1 to 999, or its name, as in error:701", whole));
  }
  return *result;
}

Fault parse_fault(std::string_view value) {
  const size_t colon = value.find(':');
  const std::string_view word = value.substr(0, colon);
  const std::string_view argument =
      colon == std::string_view::npos ? "" : unquoted(trimmed(value.substr(colon + 1)));
  const size_t index = index_of(word, fault_kinds, "a fault");
  const bool is_oom = fault_kinds.at(index) == "oom";
  Fault fault = is_oom ? Fault{.kind = Fault::Kind::error, .code = out_of_memory}
                       : Fault{static_cast<Fault::Kind>(index)};
  if (fault.kind == Fault::Kind::delay) {
    const auto delay = parse_duration(argument);
    if (!delay) throw BadInput(std::format("'{}' needs a time with a unit, as in delay:5ms", value));
    if (*delay > longest_delay) throw BadInput(std::format("a delay is at most {} s", longest_delay.count()));
    fault.delay = *delay;
  } else if (fault.changes_result() && !is_oom) {
    fault.code = parse_code(value, argument);
  } else if (colon != std::string_view::npos) {
    throw BadInput(std::format("'{}' takes no value", word));
  }
  return fault;
}

void set_field(Rule& rule, std::string_view key, std::string_view value) {
  if (value.empty()) throw BadInput("it has no value");
  if (key == "on") rule.on = parse_target(value);
  if (key == "do") rule.fault = parse_fault(value);
  if (key == "kernel") rule.kernel = value;
  if (key == "stream") rule.stream = StreamId{static_cast<uint32_t>(number(value, UINT32_MAX))};
  if (key == "thread") rule.thread = ThreadId{static_cast<uint32_t>(number(value, UINT32_MAX))};
  if (key == "skip") rule.skip = number(value, UINT64_MAX);
  if (key == "count") rule.count = number(value, UINT64_MAX);
  if (key == "percent") {
    rule.percent = number(value.substr(0, value.size() - (value.ends_with('%') ? 1 : 0)), 100);
  }
  if (key == "site") rule.site = parse_site(value);
  if (key == "min-bytes") rule.min_bytes = require_size(value);
  if (key == "cap") rule.cap = require_size(value);
}

void check_combination(const Rule& rule, const std::set<std::string_view>& given) {
  if (!given.contains("on")) throw BadInput("on: it is missing; say which calls, as in on=launch");
  if (!given.contains("do")) throw BadInput("do: it is missing; say which fault, as in do=illegal-address");
  const auto* kind = std::get_if<CallKind>(&rule.on);
  if (rule.cap && (kind == nullptr || *kind != CallKind::alloc))
    throw BadInput("cap: it applies only to on=alloc");
  if (kind == nullptr) return;
  if (rule.kernel && *kind != CallKind::launch) throw BadInput("kernel: it applies only to on=launch");
  if (*kind == CallKind::copy || *kind == CallKind::memset || *kind == CallKind::launch) return;
  if (rule.fault.kind == Fault::Kind::drop)
    throw BadInput("do: only a copy, a memset or a launch can be dropped");
  if (rule.fault.kind == Fault::Kind::bit_flip) {
    throw BadInput("do: a bit can be flipped only after a copy, a memset or a launch");
  }
}

Rule parse_fields(std::string_view text) {
  Rule rule{.text = std::string(trimmed(text))};
  std::set<std::string_view> given;
  for (const std::string_view field : split_fields(text)) {
    const size_t equals = field.find('=');
    if (equals == std::string_view::npos) {
      throw BadInput(std::format("'{}' is not of the form key=value", field));
    }
    const std::string_view key = keys.at(index_of(field.substr(0, equals), keys, "a key"));
    try {
      if (!given.insert(key).second) throw BadInput("it is given twice");
      set_field(rule, key, unquoted(trimmed(field.substr(equals + 1))));
    } catch (const BadInput& problem) {
      throw BadInput(std::format("{}: {}", key, problem.what()));
    }
  }
  check_combination(rule, given);
  return rule;
}

}  // namespace

CallKind call_kind_of(const Operation& call) {
  if (const auto* alloc = call.as<Alloc>())
    return is_device_memory(alloc->kind) ? CallKind::alloc : CallKind::host_alloc;
  if (call.is<Free>()) return CallKind::free;
  if (call.is<Copy>()) return CallKind::copy;
  if (call.is<Memset>()) return CallKind::memset;
  if (call.is<Launch>()) return CallKind::launch;
  return call.is<Sync>() ? CallKind::sync : CallKind::other;
}

CallKind live_kind_of(const Trace& trace, const Operation& call) {
  const std::string_view api = trace.api_name(call);
  if (api == "cuMemCreate") return CallKind::alloc;
  if (api == "cuMemMap" || call.in_graph) return CallKind::other;
  const bool is_collective = call.is<Copy>() && call.as<Copy>()->launch_site;
  return call.is<GraphLaunch>() || is_collective ? CallKind::launch : call_kind_of(call);
}

bool Rule::names_runtime_call() const {
  if (const auto* selector = std::get_if<Selector>(&on)) return selector->runtime;
  const auto* name = std::get_if<std::string>(&on);
  return name != nullptr && name->starts_with("cuda");
}

Rule parse_rule(std::string_view text) {
  try {
    return parse_fields(text);
  } catch (const BadInput& problem) {
    throw BadInput(std::format("in the rule \"{}\": {}", trimmed(text), problem.what()));
  }
}

std::vector<std::string> split_rules(std::string_view text) {
  std::vector<std::string> rules;
  for (const std::string_view line : typed_lines(text)) {
    for (const auto part : std::views::split(line, ';')) {
      if (const std::string_view rule = trimmed({part.begin(), part.end()}); !rule.empty())
        rules.emplace_back(unquoted(rule));
    }
  }
  return rules;
}

std::vector<Rule> parse_rules(std::string_view text) {
  std::vector<Rule> rules;
  std::ranges::transform(split_rules(text), std::back_inserter(rules), parse_rule);
  return rules;
}

std::string rule_for_one_call(CallKind kind, SiteKey site, uint64_t skip, std::string_view action) {
  return std::format("on={},site={},{}count=1,do={}", name_of(kind), site_text(site),
                     skip == 0 ? "" : std::format("skip={},", skip), action);
}

Rule memory_cap_rule(uint64_t bytes) { return parse_rule(std::format("on=alloc,cap={},do=oom", bytes)); }

}  // namespace culprit
