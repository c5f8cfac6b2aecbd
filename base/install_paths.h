#pragma once

#include <filesystem>

// The other parts of culprit, found from where this executable lies, so that the folder can move.

namespace culprit {

// These throw CannotTell if the file is missing.
std::filesystem::path preload_library();
std::filesystem::path private_file(std::string_view name);

}  // namespace culprit
