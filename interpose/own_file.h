#pragma once

#include <dlfcn.h>

#include <filesystem>

namespace culprit {

// The recorder's library. Asking takes the loader's lock.
inline std::filesystem::path recorders_file() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&recorders_file), &self);
  return self.dli_fname;
}

}  // namespace culprit
