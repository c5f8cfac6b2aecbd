#include "tools/trace_paths.h"

#include <algorithm>
#include <format>

#include "base/error.h"
#include "base/units.h"

namespace culprit {

namespace fs = std::filesystem;

std::vector<fs::path> traces_in(const std::vector<fs::path>& paths) {
  std::vector<fs::path> traces;
  for (const fs::path& path : paths) {
    if (!fs::is_directory(path)) {
      traces.push_back(path);
      continue;
    }
    const size_t before = traces.size();
    for (const auto& entry :
         fs::recursive_directory_iterator(path, fs::directory_options::skip_permission_denied)) {
      if (entry.path().extension() == ".culprit" && !entry.is_directory()) traces.push_back(entry.path());
    }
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
