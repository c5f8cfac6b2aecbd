#pragma once

#include <filesystem>
#include <vector>

namespace culprit {

// The folders of NVIDIA's wheels that pip has installed beside culprit, those of CUDA 13 first. Each may have
// a lib/. `own_file` is any program or library of culprit's in bin/ or lib/culprit/.
std::vector<std::filesystem::path> nvidia_wheel_folders(const std::filesystem::path& own_file);

}  // namespace culprit
