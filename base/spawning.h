#pragma once

#include <unistd.h>

#include <string>
#include <vector>

namespace culprit {

// The list that posix_spawn takes, and does not write to.
inline std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// For a child of culprit's own, which a user who exported the preload does not mean to record.
inline std::vector<std::string> environment_without_culprit() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const bool loads_a_tool =
        text.starts_with("LD_PRELOAD=") || text.find("_INJECTION64_PATH=") != std::string_view::npos;
    if (!loads_a_tool || text.find("libculprit") == std::string_view::npos) entries.emplace_back(text);
  }
  return entries;
}

}  // namespace culprit
