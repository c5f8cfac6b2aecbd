#include "tools/trace_paths.h"

#include <algorithm>
#include <format>
#include <set>

#include "base/error.h"
#include "base/units.h"

namespace culprit {

namespace fs = std::filesystem;

namespace {

// A folder that is passed over may hold a rank, so links are followed and an unreadable folder is told of.
void add_traces_at(const fs::path& path, std::set<fs::path>& visited, std::vector<fs::path>& traces,
                   std::vector<std::string>& problems) {
  std::set<fs::path> entries;
  try {
    if (!fs::is_directory(path)) {
      if (path.extension() == ".culprit") traces.push_back(path);
    } else if (visited.insert(fs::canonical(path)).second) {
      // Sorted, so that every shard reaches a folder with two names by the same one.
      entries.insert(fs::directory_iterator(path), fs::directory_iterator());
    }
  } catch (const fs::filesystem_error& error) {
    problems.push_back(std::format("cannot read {}: {}", path.string(), error.code().message()));
  }
  for (const fs::path& entry : entries) {
    // Only root can read this one, which is at the top of many a disk.
    if (entry.filename() != "lost+found") add_traces_at(entry, visited, traces, problems);
  }
}

}  // namespace

std::vector<fs::path> traces_in(const std::vector<fs::path>& paths, const Unreadable& unreadable) {
  std::vector<fs::path> traces;
  for (const fs::path& path : paths) {
    if (!fs::is_directory(path)) {
      traces.push_back(path);
      continue;
    }
    const size_t before = traces.size();
    std::set<fs::path> visited;
    std::vector<std::string> problems;
    add_traces_at(path, visited, traces, problems);
    if (!problems.empty() && (!unreadable || traces.size() == before)) throw BadInput(problems.front());
    std::ranges::for_each(problems, unreadable);
    if (traces.size() == before)
      throw BadInput(std::format("cannot read {}: it is a folder with no *.culprit in it", path.string()));
  }
  std::ranges::sort(traces);
  return traces;
}

fs::path only_trace_in(const fs::path& path) {
  const std::vector<fs::path> traces = traces_in({path});
  if (traces.size() > 1) {
    throw BadInput(std::format("cannot read {}: it is a folder with {} traces; name one, such as {}",
                               path.string(), traces.size(), traces.front().string()));
  }
  return traces.front();
}

Shard parse_shard(const std::string& text) {
  const size_t slash = text.find('/');
  const uint64_t number = parse_count(text.substr(0, slash)).value_or(0);
  const uint64_t count = slash == std::string::npos ? 0 : parse_count(text.substr(slash + 1)).value_or(0);
  if (number == 0 || number > count)
    throw BadInput(std::format("'{}' is not K/N with K from 1 to N, such as 2/8", text));
  return {number, count};
}

std::vector<fs::path> share_of(const std::vector<fs::path>& traces, Shard shard) {
  std::vector<fs::path> share;
  for (size_t index = 0; index < traces.size(); ++index) {
    if (index % shard.count + 1 == shard.number) share.push_back(traces[index]);
  }
  return share;
}

}  // namespace culprit
