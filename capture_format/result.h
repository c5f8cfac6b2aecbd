#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capture_format/ids.h"

namespace culprit {

// A CUresult. Zero is success.
using Result = Strong<struct ResultTag, int32_t>;

// Whether every later call in the process fails too.
bool is_fatal(Result result);

// The runtime's name for the code, which is the one in users' logs.
std::string error_name(Result result);

// From that name, in any letter case.
std::optional<Result> error_named(std::string_view name);
std::vector<std::string_view> error_names();

constexpr Result out_of_memory{2};

}  // namespace culprit
