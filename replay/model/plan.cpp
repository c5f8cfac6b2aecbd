#include "replay/model/plan.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "capture_format/error.h"
#include "capture_format/mapped_file.h"
#include "capture_format/units.h"
#include "faults/rule.h"
#include "faults/spelling.h"

namespace culprit {
namespace {

using Json = nlohmann::ordered_json;

constexpr uint64_t plan_version = 1;
constexpr int deepest_nesting = 8;
// In the order of its enum.
constexpr auto orders = std::to_array<std::string_view>({"recorded", "sync", "seeded"});
constexpr auto keys =
    std::to_array<std::string_view>({"version", "trace", "order", "seed", "seeded_steps", "waits", "inject",
                                     "fill", "unmap_freed", "control_waits"});
constexpr auto wait_keys = std::to_array<std::string_view>({"operation", "after"});

Json to_json(const std::vector<Wait>& waits) {
  Json list = Json::array();
  for (const Wait wait : waits)
    list.push_back({{"operation", wait.operation.value}, {"after", wait.after.value}});
  return list;
}

[[noreturn]] void reject(const Json& value, std::string_view wanted) {
  throw BadInput(std::format("{:.40} is not {}", value.dump(), wanted));
}

// Calls `read` with each key, in its proper spelling, and names the key in any error.
void for_each_field(const Json& object, std::span<const std::string_view> valid,
                    const std::function<void(std::string_view, const Json&)>& read) {
  if (!object.is_object()) reject(object, "an object");
  for (const auto& [written, value] : object.items()) {
    std::string key = lowercase(trimmed(written));
    std::ranges::replace(key, '-', '_');
    if (std::ranges::find(valid, key) == valid.end())
      throw BadInput(std::format("'{}' is not a key; {}", written, suggest(key, valid)));
    try {
      if (!value.is_null()) read(key, value);
    } catch (const BadInput& problem) {
      throw BadInput(std::format("{}: {}", key, problem.what()));
    }
  }
}

std::string text(const Json& value) {
  if (!value.is_string()) reject(value, "a string");
  return value.get<std::string>();
}

uint64_t number(const Json& value, uint64_t most = UINT64_MAX) {
  std::optional<uint64_t> result;
  if (value.is_number_unsigned()) result = value.get<uint64_t>();
  // Reports write an operation as #41.
  if (value.is_string()) result = parse_count(text(value).substr(text(value).starts_with('#') ? 1 : 0));
  if (value.is_number_float() && value >= 0 && value < 0x1p53 && value == value.get<uint64_t>())
    result = value.get<uint64_t>();
  if (!result) reject(value, "a whole number");
  if (*result > most) throw BadInput(std::format("{} is over {}", *result, most));
  return *result;
}

// One item stands for a list of one.
Json as_list(const Json& value) { return value.is_array() ? value : Json::array({value}); }

std::vector<Wait> read_waits(const Json& list) {
  std::vector<Wait> waits;
  for (const Json& item : as_list(list)) {
    Wait& wait = waits.emplace_back();
    for_each_field(item, wait_keys, [&](std::string_view key, const Json& value) {
      (key == "operation" ? wait.operation : wait.after) = OpId{number(value)};
    });
    if (!wait.operation || !wait.after) throw BadInput("each needs 'operation' and 'after', numbered from 1");
  }
  return waits;
}

Order read_order(const Json& value) {
  const std::string word = lowercase(trimmed(text(value)));
  const auto* found = std::ranges::find(orders, word);
  if (found == orders.end())
    throw BadInput(std::format("'{}' is not an order; {}", word, suggest(word, orders)));
  return static_cast<Order>(found - orders.begin());
}

void read_field(Plan& plan, std::string_view key, const Json& value) {
  if (key == "version" && number(value) > plan_version) throw BadInput("this plan is from a newer culprit");
  if (key == "trace") {
    const auto id = parse_count("0x" + std::string(trimmed(text(value))));
    if (!id) reject(value, "a trace's id");
    plan.trace = TraceId{*id};
  }
  if (key == "order") plan.order = read_order(value);
  if (key == "seed") plan.seed = number(value);
  if (key == "seeded_steps") plan.seeded_steps = number(value);
  if (key == "waits") plan.waits = read_waits(value);
  if (key == "control_waits") plan.control_waits = read_waits(value);
  if (key == "fill") plan.fill = static_cast<uint8_t>(number(value, UINT8_MAX));
  if (key == "unmap_freed") {
    const std::string word = value.is_string() ? lowercase(text(value)) : value.dump();
    if (word != "true" && word != "false") reject(value, "true or false");
    plan.unmap_freed = word == "true";
  }
  if (key == "inject") {
    for (const Json& rule : as_list(value)) plan.inject.push_back(parse_rule(text(rule)).text);
  }
}

Json parse_json(std::string_view json) {
  std::vector<std::set<std::string>> open_objects;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > deepest_nesting) throw BadInput("it is nested too deeply");
    if (event == Json::parse_event_t::object_start) open_objects.emplace_back();
    if (event == Json::parse_event_t::object_end) open_objects.pop_back();
    if (event == Json::parse_event_t::key && !open_objects.back().insert(lowercase(text(parsed))).second) {
      throw BadInput(std::format("{}: it is given twice", text(parsed)));
    }
    return true;
  };
  try {
    return Json::parse(json, check, true, true);
  } catch (const Json::exception& problem) {
    const std::string_view message = problem.what();
    throw BadInput(std::format("it is not JSON in UTF-8: {}", message.substr(message.find("] ") + 2)));
  }
}

}  // namespace

std::string to_json(const Plan& plan) {
  Json json{{"version", plan_version},
            {"trace", std::format("{:016x}", plan.trace)},
            {"order", orders.at(static_cast<size_t>(plan.order))}};
  if (plan.order == Order::seeded || plan.seed != 0) json["seed"] = plan.seed;
  if (plan.seeded_steps) json["seeded_steps"] = *plan.seeded_steps;
  if (!plan.waits.empty()) json["waits"] = to_json(plan.waits);
  if (!plan.inject.empty()) json["inject"] = plan.inject;
  if (plan.fill != 0) json["fill"] = plan.fill;
  if (plan.unmap_freed) json["unmap_freed"] = true;
  if (!plan.control_waits.empty()) json["control_waits"] = to_json(plan.control_waits);
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Plan parse_plan(std::string_view json) {
  Plan plan;
  for_each_field(parse_json(json), keys,
                 [&](std::string_view key, const Json& value) { read_field(plan, key, value); });
  if (plan.seeded_steps && plan.order != Order::seeded)
    throw BadInput("seeded_steps: it needs the order 'seeded'");
  return plan;
}

Plan read_plan(const std::filesystem::path& path) {
  try {
    const MappedFile file(path);
    return parse_plan({reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size()});
  } catch (const BadInput& problem) {
    throw BadInput(std::format("cannot use the plan {}: {}", path.string(), problem.what()));
  }
}

}  // namespace culprit
