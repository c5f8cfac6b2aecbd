#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

// From what the user names to the files of traces. They throw BadInput.

namespace culprit {

// Takes the problem with an entry of a folder that cannot be read.
using Unreadable = std::function<void(const std::string&)>;

// A folder stands for every trace in or below it. Without `unreadable`, such an entry is an error.
std::vector<std::filesystem::path> traces_in(const std::vector<std::filesystem::path>& paths,
                                             const Unreadable& unreadable = {});
// For a command that takes one: a folder, such as a hunt's, must have no other.
std::filesystem::path only_trace_in(const std::filesystem::path& path);

// One of several commands that divide a folder between them, counted from 1.
struct Shard {
  uint64_t number = 0;
  uint64_t count = 0;
};
Shard parse_shard(const std::string& text);
// `traces_in` sorts, so all who see the same folder agree on the shares.
std::vector<std::filesystem::path> share_of(const std::vector<std::filesystem::path>& traces, Shard shard);

}  // namespace culprit
