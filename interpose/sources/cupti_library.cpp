#include "interpose/sources/cupti_library.h"

#include <dlfcn.h>
#include <link.h>

#include <charconv>
#include <filesystem>
#include <format>
#include <vector>

#include "base/log.h"
#include "base/nvidia_wheels.h"
#include "interpose/own_file.h"

namespace culprit {
namespace {

using std::filesystem::path;

constexpr std::string_view stem = "libcupti.so.";

// Only one libcupti of a name can load, and an older one than its own breaks PyTorch, so the folders of the
// program's own CUDA libraries come first.
std::vector<path> programs_folders() {
  std::vector<path> folders;
  dl_iterate_phdr(
      [](dl_phdr_info* binary, size_t, void* found) {
        const path library = binary->dlpi_name;
        const std::string name = library.filename();
        if (name.starts_with("libcudart.so") || name.starts_with("libcublas") ||
            name.starts_with("libnvrtc.so")) {
          static_cast<std::vector<path>*>(found)->push_back(library.parent_path());
          static_cast<std::vector<path>*>(found)->push_back(library.parent_path() / "../../cuda_cupti/lib");
        }
        return 0;
      },
      &folders);
  return folders;
}

std::vector<path> machines_folders() {
  // The empty folder leaves the search to the dynamic loader.
  std::vector<path> folders(1);
  for (const char* toolkit : {static_cast<const char*>(std::getenv("CUDA_HOME")), "/usr/local/cuda"}) {
    if (toolkit == nullptr || *toolkit == '\0') continue;
    for (const char* folder : {"lib64", "lib", "extras/CUPTI/lib64"}) {
      folders.push_back(path(toolkit) / folder);
    }
  }
  // Last, because a framework may have pinned one that is older than the toolkit which built the program.
  for (const path& wheel : nvidia_wheel_folders(recorders_file())) folders.push_back(wheel / "lib");
  return folders;
}

void* open_cupti(const std::string& preferred, int driver_cuda_version) {
  // A driver accepts an older CUPTI, but not a newer major version.
  std::vector<std::string> names;
  for (int major = driver_cuda_version / 1000; major >= 12; --major) {
    names.push_back(std::format("{}{}", stem, major));
  }
  for (const std::string& name : names) {
    if (void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD)) return library;
  }
  if (!preferred.empty()) {
    if (void* library = dlopen(preferred.c_str(), RTLD_NOW)) return library;
    throw std::runtime_error(dlerror());
  }
  for (const path& folder : programs_folders()) {
    for (const std::string& name : names) {
      if (void* library = dlopen((folder / name).c_str(), RTLD_NOW)) return library;
    }
  }
  // An older one does not know the program's newer calls, so here the newest comes first.
  for (const std::string& name : names) {
    for (const path& folder : machines_folders()) {
      if (void* library = dlopen((folder / name).c_str(), RTLD_NOW)) return library;
    }
  }
  throw std::runtime_error(
      "found no libcupti; name the toolkit's in CULPRIT_CUPTI, or that of NVIDIA's wheel nvidia-cuda-cupti");
}

template <class Function>
void bind(Function*& function, void* library, const char* name) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  if (function == nullptr) throw std::runtime_error(dlerror());
}

}  // namespace

Cupti load_cupti(const std::string& preferred, int driver_cuda_version) {
  void* library = open_cupti(preferred, driver_cuda_version);
  Cupti cupti;
  bind(cupti.subscribe, library, "cuptiSubscribe");
  bind(cupti.unsubscribe, library, "cuptiUnsubscribe");
  bind(cupti.enable_callback, library, "cuptiEnableCallback");
  bind(cupti.callback_name, library, "cuptiGetCallbackName");
  bind(cupti.result_string, library, "cuptiGetResultString");
  Dl_info file{};
  dladdr(reinterpret_cast<void*>(cupti.subscribe), &file);
  debug_log("using {}", file.dli_fname);
  const std::string name = path(file.dli_fname).filename();
  if (name.starts_with(stem))
    std::from_chars(name.data() + stem.size(), name.data() + name.size(), cupti.major);
  return cupti;
}

}  // namespace culprit
