#include "base/nvidia_wheels.h"

#include <algorithm>
#include <string>

namespace culprit {
namespace {

namespace fs = std::filesystem;

// In the order of their names. None if the folder cannot be read.
std::vector<fs::path> entries_of(const fs::path& folder, std::string_view starting_with) {
  std::vector<fs::path> entries;
  std::error_code failed;
  for (fs::directory_iterator entry(folder, failed); entry != fs::directory_iterator();
       entry.increment(failed)) {
    if (entry->path().filename().string().starts_with(starting_with)) entries.push_back(entry->path());
  }
  std::ranges::sort(entries);
  return entries;
}

}  // namespace

std::vector<fs::path> nvidia_wheel_folders(const fs::path& own_file) {
  const fs::path above = own_file.parent_path().parent_path();
  const fs::path prefix = own_file.parent_path().filename() == "culprit" ? above.parent_path() : above;
  // `pip install --target` puts the packages in the prefix itself.
  std::vector<fs::path> package_folders{prefix};
  for (const char* lib : {"lib", "lib64"}) {
    for (const fs::path& python : entries_of(prefix / lib, "python3"))
      package_folders.insert(package_folders.end(), {python / "site-packages", python / "dist-packages"});
  }
  // The wheels of CUDA 13 share the folder cu13. Each of CUDA 12's has its own, such as cuda_cupti.
  std::vector<fs::path> folders;
  for (const char* name : {"cu1", "cuda_"}) {
    for (const fs::path& packages : package_folders)
      std::ranges::move(entries_of(packages / "nvidia", name), std::back_inserter(folders));
  }
  return folders;
}

}  // namespace culprit
