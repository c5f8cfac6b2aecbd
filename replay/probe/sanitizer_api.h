#pragma once

#include <filesystem>
#include <optional>

#include "driver/driver.h"

namespace culprit {

// The toolkit's compute-sanitizer, from PATH, CUDA_HOME or /usr/local/cuda; or else a wheel's.
std::optional<std::filesystem::path> find_compute_sanitizer();

// The one in CULPRIT_SANITIZER_LIBRARY, else a wheel's, else the toolkit's, else a name for the loader to
// find.
std::filesystem::path sanitizer_library();

// NVIDIA's Sanitizer API, loaded at run time. Every member throws SanitizerUnavailable.
class SanitizerApi {
 public:
  // Must come before cuInit.
  SanitizerApi();

  void add_patches(const std::filesystem::path& fatbin, CUcontext context) const;
  void patch(CUmodule module) const;
  void set_patch_data(CUfunction kernel, CUdeviceptr data) const;
  Range pcs_of(CUmodule module, const std::string& function) const;
  uint64_t first_pc(CUmodule module, const std::string& kernel) const {
    return pcs_of(module, kernel).begin.value;
  }

 private:
  template <class Function, class... Arguments>
  void call(const char* name, Arguments... arguments) const;

  void* library_ = nullptr;
};

struct SanitizerUnavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace culprit
