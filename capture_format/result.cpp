#include "capture_format/result.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <string_view>

#include "base/search.h"
#include "base/units.h"

namespace culprit {
namespace {

struct KnownError {
  int32_t code;
  std::string_view name;
  bool fatal;
};

constexpr auto known_errors = std::to_array<KnownError>({
    {0, "cudaSuccess", false},
    {1, "cudaErrorInvalidValue", false},
    {2, "cudaErrorMemoryAllocation", false},
    {3, "cudaErrorInitializationError", false},
    {4, "cudaErrorCudartUnloading", false},
    {100, "cudaErrorNoDevice", false},
    {200, "cudaErrorInvalidKernelImage", false},
    {201, "cudaErrorDeviceUninitialized", false},
    {209, "cudaErrorNoKernelImageForDevice", false},
    {214, "cudaErrorECCUncorrectable", true},
    {220, "cudaErrorNvlinkUncorrectable", true},
    {226, "cudaErrorContained", true},
    {400, "cudaErrorInvalidResourceHandle", false},
    {500, "cudaErrorSymbolNotFound", false},
    {600, "cudaErrorNotReady", false},
    {700, "cudaErrorIllegalAddress", true},
    {701, "cudaErrorLaunchOutOfResources", false},
    {702, "cudaErrorLaunchTimeout", true},
    {709, "cudaErrorContextIsDestroyed", false},
    {710, "cudaErrorAssert", true},
    {714, "cudaErrorHardwareStackError", true},
    {715, "cudaErrorIllegalInstruction", true},
    {716, "cudaErrorMisalignedAddress", true},
    {717, "cudaErrorInvalidAddressSpace", true},
    {718, "cudaErrorInvalidPc", true},
    {719, "cudaErrorLaunchFailure", true},
    {720, "cudaErrorCooperativeLaunchTooLarge", false},
    {721, "cudaErrorTensorMemoryLeak", true},
    {801, "cudaErrorNotSupported", false},
    {810, "cudaErrorMpsClientTerminated", true},
    {911, "cudaErrorExternalDevice", true},
    {999, "cudaErrorUnknown", true},
});

const KnownError* look_up(Result result) { return first_with(known_errors, result.value, &KnownError::code); }

}  // namespace

bool is_fatal(Result result) {
  const KnownError* error = look_up(result);
  return error != nullptr && error->fatal;
}

std::string error_name(Result result) {
  const KnownError* error = look_up(result);
  return error != nullptr ? std::string(error->name) : std::format("CUDA error {}", result);
}

std::optional<Result> error_named(std::string_view name) {
  const auto* found = first_with(known_errors, lowercase(name),
                                 [](const KnownError& error) { return lowercase(error.name); });
  return found == nullptr ? std::nullopt : std::optional(Result{found->code});
}

std::vector<std::string_view> error_names() {
  const auto names = std::views::transform(known_errors, &KnownError::name);
  return {names.begin(), names.end()};
}

}  // namespace culprit
