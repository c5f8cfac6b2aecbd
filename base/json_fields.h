#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <span>

// Reading JSON as people write it: with comments, quoted numbers and keys in any case. All throw BadInput.

namespace culprit::json_fields {

using Json = nlohmann::ordered_json;

// An object may have a key twice only if it `is_ignored`, which is asked in lower case.
Json parse_json(std::string_view json, const std::function<bool(const std::string&)>& is_ignored = {});

// Calls `read` with each key, in its proper spelling, and names the key in any error.
void for_each_field(const Json& object, std::span<const std::string_view> valid,
                    const std::function<void(std::string_view, const Json&)>& read);

std::string text(const Json& value);
uint64_t number(const Json& value, uint64_t most = UINT64_MAX);
bool truth(const Json& value);
// One item stands for a list of one.
Json as_list(const Json& value);

[[noreturn]] void reject(const Json& value, std::string_view wanted);

}  // namespace culprit::json_fields
