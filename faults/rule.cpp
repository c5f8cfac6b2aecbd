#include "faults/rule.h"

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "capture_format/error.h"
#include "capture_format/units.h"
#include "faults/spelling.h"

namespace culprit {
namespace {

using Words = std::span<const std::string_view>;

// The first two are in the order of their enums.
constexpr auto call_kinds =
    std::to_array<std::string_view>({"alloc", "host-alloc", "free", "copy", "memset", "launch", "sync"});
constexpr auto fault_kinds = std::to_array<std::string_view>({"illegal-address", "trap", "delay", "drop"});
constexpr auto keys = std::to_array<std::string_view>(
    {"on", "do", "kernel", "stream", "thread", "min-bytes", "skip", "count", "percent"});

// A kernel that waits holds a GPU that others may share.
constexpr std::chrono::seconds longest_delay{10};

std::string normalised(std::string_view word) {
  std::string result = lowercase(trimmed(word));
  std::ranges::replace(result, '_', '-');
  return result;
}

size_t index_in(Words valid, std::string_view word, std::string_view problem) {
  const auto found = std::ranges::find(valid, normalised(word));
  if (found == valid.end()) {
    throw BadInput(std::format("'{}' {}; {}", trimmed(word), problem, suggest(normalised(word), valid)));
  }
  return static_cast<size_t>(found - valid.begin());
}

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

std::string_view unquoted(std::string_view value) {
  const bool quoted =
      value.size() >= 2 && (value.front() == '"' || value.front() == '\'') && value.back() == value.front();
  return quoted ? value.substr(1, value.size() - 2) : value;
}

uint64_t number(std::string_view value, uint64_t most) {
  const auto parsed = parse_count(value);
  if (!parsed) throw BadInput(std::format("'{}' is not a whole number", value));
  if (*parsed > most) throw BadInput(std::format("{} is over {}", *parsed, most));
  return *parsed;
}

std::variant<CallKind, std::string> parse_target(std::string_view value) {
  if (value.starts_with("cuda")) {
    throw BadInput(std::format(
        "'{}' is a runtime call; give a kind such as copy, or the driver call that `culprit show` lists",
        value));
  }
  if (value.starts_with("cu")) return std::string(value.substr(0, value.find('_')));
  return static_cast<CallKind>(index_in(call_kinds, value, "is not a kind of call or a driver function"));
}

Fault parse_fault(std::string_view value) {
  const size_t colon = value.find(':');
  Fault fault{static_cast<Fault::Kind>(index_in(fault_kinds, value.substr(0, colon), "is not a fault"))};
  if (fault.kind != Fault::Kind::delay) {
    if (colon != std::string_view::npos) {
      throw BadInput(std::format("'{}' takes no value", value.substr(0, colon)));
    }
    return fault;
  }
  const auto delay = colon == std::string_view::npos ? std::nullopt : parse_duration(value.substr(colon + 1));
  if (!delay) throw BadInput(std::format("'{}' needs a time with a unit, as in delay:5ms", value));
  if (*delay > longest_delay) throw BadInput(std::format("a delay is at most {} s", longest_delay.count()));
  fault.delay = *delay;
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
  if (key == "min-bytes") {
    const auto size = parse_size(value);
    if (!size) throw BadInput(std::format("'{}' is not a size such as 4096 or 64M", value));
    rule.min_bytes = *size;
  }
}

void check_combination(const Rule& rule, const std::set<std::string_view>& given) {
  if (!given.contains("on")) throw BadInput("on: it is missing; say which calls, as in on=launch");
  if (!given.contains("do")) throw BadInput("do: it is missing; say which fault, as in do=illegal-address");
  const auto* kind = std::get_if<CallKind>(&rule.on);
  if (kind == nullptr) return;
  if (rule.kernel && *kind != CallKind::launch) throw BadInput("kernel: it applies only to on=launch");
  if (rule.fault.kind == Fault::Kind::drop && *kind != CallKind::copy && *kind != CallKind::memset &&
      *kind != CallKind::launch) {
    throw BadInput("do: only a copy, a memset or a launch can be dropped");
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
    const std::string_view key = keys.at(index_in(keys, field.substr(0, equals), "is not a key"));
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

Rule parse_rule(std::string_view text) {
  try {
    return parse_fields(text);
  } catch (const BadInput& problem) {
    throw BadInput(std::format("in the rule \"{}\": {}", trimmed(text), problem.what()));
  }
}

}  // namespace culprit
