#pragma once

#include <filesystem>
#include <string>
#include <vector>

// Small files of lines, as people type and save them.

namespace culprit {

// Throws BadInput, whose message leaves the path to the caller.
std::string read_small_file(const std::filesystem::path& path);

// Every line, trimmed and without its comment, which a # at the start of a word begins. Throws BadInput.
std::vector<std::string_view> typed_lines(std::string_view text);

std::string_view unquoted(std::string_view value);

}  // namespace culprit
