#include "base/json_fields.h"

#include <algorithm>
#include <array>
#include <format>
#include <set>

#include "base/error.h"
#include "base/spelling.h"
#include "base/units.h"

namespace culprit::json_fields {

constexpr int deepest_nesting = 8;
constexpr size_t most_keys = 4096;
constexpr size_t longest_text = 64 << 20;

void reject(const Json& value, std::string_view wanted) {
  throw BadInput(std::format("{:.40} is not {}", value.dump(), wanted));
}

void for_each_field(const Json& object, std::span<const std::string_view> valid,
                    const std::function<void(std::string_view, const Json&)>& read) {
  if (!object.is_object()) reject(object, "an object");
  for (const auto& [written, value] : object.items()) {
    const std::string_view key = valid[index_of(written, valid, "a key")];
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

uint64_t number(const Json& value, uint64_t most) {
  std::optional<uint64_t> result;
  if (value.is_number_unsigned()) result = value.get<uint64_t>();
  // Reports write an operation as #41.
  if (value.is_string()) result = parse_count(text(value).substr(text(value).starts_with('#') ? 1 : 0));
  if (value.is_number_float() && value >= 0 && value < 0x1p53 && value == value.get<uint64_t>()) {
    result = value.get<uint64_t>();
  }
  if (!result) reject(value, "a whole number");
  if (*result > most) throw BadInput(std::format("{} is over {}", *result, most));
  return *result;
}

bool truth(const Json& value) {
  const std::string word = value.is_string() ? lowercase(text(value)) : value.dump();
  if (word != "true" && word != "false") reject(value, "true or false");
  return word == "true";
}

Json as_list(const Json& value) { return value.is_array() ? value : Json::array({value}); }

Json parse_json(std::string_view json, const std::function<bool(const std::string&)>& is_ignored) {
  if (json.size() > longest_text) throw BadInput("it is over 64 MiB");
  std::array<std::set<std::string>, deepest_nesting + 2> keys_by_depth;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > deepest_nesting) throw BadInput("it is nested too deeply");
    const auto level = static_cast<size_t>(depth);
    if (event == Json::parse_event_t::object_start) keys_by_depth.at(level + 1).clear();
    if (event != Json::parse_event_t::key) return false;
    const auto [key, added] = keys_by_depth.at(level).insert(lowercase(text(parsed)));
    if (!added && !(is_ignored && is_ignored(*key)))
      throw BadInput(std::format("{}: it is given twice", text(parsed)));
    if (keys_by_depth.at(level).size() > most_keys) throw BadInput("an object has over 4096 keys");
    return false;
  };
  try {
    // The check keeps nothing, since a parse that both checks and keeps takes quadratic time.
    std::ignore = Json::parse(json, check, true, true);
    return Json::parse(json, nullptr, true, true);
  } catch (const Json::exception& problem) {
    const std::string_view message = problem.what();
    throw BadInput(std::format("it is not JSON in UTF-8: {}", message.substr(message.find("] ") + 2)));
  }
}

}  // namespace culprit::json_fields
