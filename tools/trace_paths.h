#pragma once

#include <filesystem>
#include <vector>

// From what the user names to the files of traces. Both throw BadInput.

namespace culprit {

// A folder stands for every trace in or below it.
std::vector<std::filesystem::path> traces_in(const std::vector<std::filesystem::path>& paths);
// For a command that takes one: a folder, such as a hunt's, must have no other.
std::filesystem::path only_trace_in(const std::filesystem::path& path);

}  // namespace culprit
