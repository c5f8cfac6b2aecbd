#include "faults/injector_file.h"

#include <algorithm>

#include "capture_format/error.h"
#include "capture_format/units.h"
#include "faults/json_fields.h"

namespace culprit {
namespace {

using namespace json_fields;

// spdlog's level for information.
constexpr uint64_t quietest_level_that_logs = 2;

// Calls `read` with each key in lower case. The injector ignores keys that it does not know, and so does
// this.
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

void read_rules(bool runtime, const Json& selectors, std::vector<Rule>& rules) {
  // Each is named as it was written.
  if (!selectors.is_object()) reject(selectors, "an object");
  for (const auto& [written, settings] : selectors.items()) {
    for_each_key(Json::object({{written, settings}}), [&](const std::string& key, const Json& value) {
      // Such files hold comments as keys.
      if (value.is_string() && key != "*" && !key.starts_with("cu")) return;
      rules.emplace_back(read_rule(runtime, key, value)).text =
          std::format("{}: {}", runtime ? "cudaRuntimeFaults" : "cudaDriverFaults", written);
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
  for_each_key(parse_json(json), [&](const std::string& key, const Json& value) {
    if (key == "loglevel") set.logs = number(value) <= quietest_level_that_logs;
    if (key == "dynamic")
      set.reloads = value == "1" || value == 1 || (value != "0" && value != 0 && truth(value));
    if (key == "seed") set.seed = number(value);
    if (key == "cudadriverfaults") read_rules(false, value, set.rules);
    if (key == "cudaruntimefaults") read_rules(true, value, set.rules);
  });
  std::ranges::stable_sort(set.rules, {}, precedence);
  return set;
}

}  // namespace culprit
