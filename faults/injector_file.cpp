#include "faults/injector_file.h"

#include <algorithm>

#include "base/error.h"
#include "base/json_fields.h"
#include "base/spelling.h"
#include "base/units.h"

namespace culprit {
namespace {

using namespace json_fields;

// spdlog's level for information.
constexpr uint64_t quietest_level_that_logs = 2;

constexpr auto top_keys =
    std::to_array<std::string_view>({"logLevel", "dynamic", "seed", "cudaDriverFaults", "cudaRuntimeFaults"});
constexpr auto rule_keys = std::to_array<std::string_view>(
    {"injectionType", "substituteReturnCode", "percent", "interceptionCount"});

using Keys = std::span<const std::string_view>;

bool is_among(const std::string& key, Keys keys) { return std::ranges::count(keys, key, lowercase) != 0; }
bool is_selector(const std::string& key) { return key == "*" || key.starts_with("cu") || parse_count(key); }
bool is_ignored(const std::string& key) {
  return !is_among(key, top_keys) && !is_among(key, rule_keys) && !is_selector(key);
}

// Calls `read` with each key in lower case.
void for_each_key(const Json& object, const std::function<void(const std::string&, const Json&)>& read) {
  if (!object.is_object()) reject(object, "an object");
  for (const auto& [written, value] : object.items()) {
    try {
      if (!value.is_null()) read(lowercase(trimmed(written)), value);
    } catch (const BadInput& problem) {
      throw BadInput(std::format("{}: {}", written, problem.what()));
    }
  }
}

// The injector ignores keys that it does not know, and so does this.
void warn_of_misspelt_keys(const Json& object, Keys known, RuleSet& set) {
  for (const auto& [written, value] : object.items()) {
    const auto meant = misspelt(written, known);
    if (meant && !is_among(lowercase(trimmed(written)), known))
      set.misspellings.push_back(std::format("the key '{}' is ignored; did you mean '{}'?", written, *meant));
  }
}

Rule read_rule(bool runtime, const std::string& key, const Json& settings) {
  const auto id = parse_count(key);
  Rule rule{
      .on = id && *id <= UINT32_MAX ? Selector{runtime, static_cast<uint32_t>(*id)} : Selector{runtime, key},
      .percent = 0,
      .fault = {Fault::Kind::error}};
  for_each_key(settings, [&](const std::string& name, const Json& value) {
    constexpr std::array types{Fault::Kind::trap, Fault::Kind::assertion, Fault::Kind::error};
    if (name == "injectiontype") rule.fault.kind = types.at(number(value, types.size() - 1));
    if (name == "substitutereturncode")
      rule.fault.code = Result{static_cast<int32_t>(number(value, INT32_MAX))};
    if (name == "percent") rule.percent = std::min<uint64_t>(number(value), 100);
    if (name == "interceptioncount") rule.count = number(value);
  });
  return rule;
}

void read_rules(bool runtime, const Json& selectors, RuleSet& set) {
  // Each is named as it was written.
  if (!selectors.is_object()) reject(selectors, "an object");
  for (const auto& [written, settings] : selectors.items()) {
    for_each_key(Json::object({{written, settings}}), [&](const std::string& key, const Json& value) {
      // Such files hold comments as keys.
      if (value.is_string() && key != "*" && !key.starts_with("cu")) return;
      set.rules.emplace_back(read_rule(runtime, key, value)).text =
          std::format("{}: {}", runtime ? "cudaRuntimeFaults" : "cudaDriverFaults", written);
      warn_of_misspelt_keys(value, rule_keys, set);
    });
  }
}

int precedence(const Rule& rule) {
  const auto* name = std::get_if<std::string>(&std::get<Selector>(rule.on).callback);
  if (name == nullptr) return 0;
  return *name == "*" ? 2 : 1;
}

}  // namespace

RuleSet parse_injector_file(std::string_view json) {
  RuleSet set{.reloads = false};
  const Json top = parse_json(json, is_ignored);
  for_each_key(top, [&](const std::string& key, const Json& value) {
    if (key == "loglevel") set.logs = number(value) <= quietest_level_that_logs;
    if (key == "dynamic")
      set.reloads = value == "1" || value == 1 || (value != "0" && value != 0 && truth(value));
    if (key == "seed") set.seed = number(value);
    if (key == "cudadriverfaults") read_rules(false, value, set);
    if (key == "cudaruntimefaults") read_rules(true, value, set);
  });
  warn_of_misspelt_keys(top, top_keys, set);
  std::ranges::stable_sort(set.rules, {}, precedence);
  return set;
}

}  // namespace culprit
