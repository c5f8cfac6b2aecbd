#include "tools/trace_paths.h"

#include <algorithm>
#include <format>

#include "base/error.h"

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

}  // namespace culprit
