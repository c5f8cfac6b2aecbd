#include "replay/probe/sanitizer_api.h"

#include <dlfcn.h>
#include <sanitizer.h>

#include <sstream>

#include "base/log.h"
#include "base/nvidia_wheels.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> wheels() { return nvidia_wheel_folders(fs::read_symlink("/proc/self/exe")); }

std::vector<fs::path> toolkit_programs() {
  std::vector<fs::path> folders;
  const char* search_path = std::getenv("PATH");
  std::istringstream entries(search_path != nullptr ? search_path : "");
  for (std::string entry; std::getline(entries, entry, ':');) {
    if (entry.starts_with('/')) folders.emplace_back(entry);
  }
  if (const char* home = std::getenv("CUDA_HOME")) folders.push_back(fs::path(home) / "bin");
  folders.emplace_back("/usr/local/cuda/bin");
  // Only wheels from 13.4 on have this folder. The program in an earlier one's bin/ lacks the helpers that
  // start its target.
  for (const fs::path& wheel : wheels()) folders.push_back(wheel / "compute-sanitizer");
  return folders;
}

// This process is culprit's own, so another tool can have come in only through what it inherited.
std::string held_by_another_tool() {
  const char* preloads = std::getenv("LD_PRELOAD");
  if (preloads == nullptr || *preloads == '\0') return "another tool holds it; run culprit without that tool";
  return std::format("another tool holds it, probably from LD_PRELOAD={}; run culprit without that tool",
                     preloads);
}

}  // namespace

fs::path sanitizer_library() {
  constexpr const char* name = "libsanitizer-public.so";
  if (const char* given = std::getenv("CULPRIT_SANITIZER_LIBRARY")) return given;
  std::vector<fs::path> folders;
  for (const fs::path& wheel : wheels())
    folders.insert(folders.end(), {wheel / "lib", wheel / "compute-sanitizer"});
  if (const auto program = find_compute_sanitizer()) {
    const fs::path folder = fs::canonical(*program).parent_path();
    folders.insert(folders.end(), {folder, folder.parent_path() / "compute-sanitizer"});
  }
  for (const fs::path& folder : folders) {
    if (fs::exists(folder / name)) return folder / name;
  }
  return name;
}

std::optional<fs::path> find_compute_sanitizer() {
  for (const fs::path& folder : toolkit_programs()) {
    if (fs::path program = folder / "compute-sanitizer"; access(program.c_str(), X_OK) == 0) return program;
  }
  return std::nullopt;
}

template <class Function, class... Arguments>
void SanitizerApi::call(const char* name, Arguments... arguments) const {
  auto* function = reinterpret_cast<Function*>(dlsym(library_, name));
  if (function == nullptr) throw SanitizerUnavailable(std::format("it lacks {}", name));
  const SanitizerResult result = function(arguments...);
  if (result == SANITIZER_SUCCESS) return;
  if (std::is_same_v<Function, decltype(sanitizerSubscribe)> && result == SANITIZER_ERROR_MAX_LIMIT_REACHED)
    throw SanitizerUnavailable(held_by_another_tool());
  throw SanitizerUnavailable(std::format("{} failed with code {}", name, static_cast<int>(result)));
}

#define CULPRIT_CALL(function, ...) call<decltype(function)>(#function, __VA_ARGS__)

SanitizerApi::SanitizerApi() : library_(dlopen(sanitizer_library().c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (library_ == nullptr) throw SanitizerUnavailable(dlerror());
  // Patching needs a subscriber, though no callback.
  Sanitizer_SubscriberHandle subscriber = nullptr;
  const Sanitizer_CallbackFunc ignore = [](void*, Sanitizer_CallbackDomain, Sanitizer_CallbackId,
                                           const void*) {};
  CULPRIT_CALL(sanitizerSubscribe, &subscriber, ignore, nullptr);
}

void SanitizerApi::add_patches(const fs::path& fatbin, CUcontext context) const {
  CULPRIT_CALL(sanitizerAddPatchesFromFile, fatbin.c_str(), context);
}

void SanitizerApi::patch(CUmodule module) const {
  constexpr auto patches = std::to_array<std::pair<Sanitizer_InstructionId, const char*>>({
      {SANITIZER_INSTRUCTION_GLOBAL_MEMORY_ACCESS, "culprit_global_access"},
      {SANITIZER_INSTRUCTION_SHARED_MEMORY_ACCESS, "culprit_shared_access"},
      {SANITIZER_INSTRUCTION_MEMCPY_ASYNC, "culprit_async_copy"},
      {SANITIZER_INSTRUCTION_BARRIER, "culprit_barrier"},
      {SANITIZER_INSTRUCTION_PIPELINE_WAIT, "culprit_copy_wait"},
      {SANITIZER_INSTRUCTION_REMOTE_SHARED_MEMORY_ACCESS, "culprit_remote_access"},
      {SANITIZER_INSTRUCTION_MATRIX_MEMORY_ACCESS, "culprit_matrix_access"},
  });
  for (const auto& [instruction, function] : patches) {
    CULPRIT_CALL(sanitizerPatchInstructions, instruction, module, function);
  }
  try {
    CULPRIT_CALL(sanitizerPatchInstructions, SANITIZER_INSTRUCTION_BULK_COPY_GLOBAL_TO_SHARED, module,
                 "culprit_bulk_load");
  } catch (const SanitizerUnavailable& problem) {
    // Early libraries of CUDA 12 lack this one. Kernels with bulk copies count as partly blind in any case.
    debug_log("bulk copies are not patched: {}", problem.what());
  }
  CULPRIT_CALL(sanitizerPatchModule, module);
}

void SanitizerApi::set_patch_data(CUfunction kernel, CUdeviceptr data) const {
  CULPRIT_CALL(sanitizerSetCallbackData, kernel, reinterpret_cast<const void*>(data));
}

Range SanitizerApi::pcs_of(CUmodule module, const std::string& function) const {
  uint64_t pc = 0;
  uint64_t size = 0;
  CULPRIT_CALL(sanitizerGetFunctionPcAndSize, module, function.c_str(), &pc, &size);
  return {Address{pc}, size};
}

}  // namespace culprit
