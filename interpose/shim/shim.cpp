// libculprit.so. It is loaded into every process that inherits LD_PRELOAD, shells included, so it uses libc
// alone and leaves the recorder unloaded until the driver asks for it.

#include <dlfcn.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "interpose/shim/asan_option.h"
#include "interpose/shim/hooks.h"
#include "interpose/shim/stack_switch.h"
#include "interpose/shim/trace_list.h"

namespace {

constexpr const char* injection_variable = "CUDA_INJECTION64_PATH";

// Resolved at load, because the program may change its directory before it starts CUDA.
char own_path[PATH_MAX];

// bash has its own getenv and setenv, which must not run before its main does.
template <class Function>
Function* from_libc(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

void refuse(const char* reason, const char* detail) {
  std::fprintf(stderr, "culprit: not recording: %s%s\n", reason, detail);
  char entry[512];
  std::snprintf(entry, sizeof entry, "process %d was not recorded: %s%s", getpid(), reason, detail);
  culprit::tell_culprit(entry, from_libc<char*(const char*)>("getenv"));
}

__attribute__((constructor)) void ask_driver_to_inject() {
  Dl_info self{};
  if (dladdr(own_path, &self) == 0 || realpath(self.dli_fname, own_path) == nullptr) return;
  from_libc<int(const char*, const char*, int)>("setenv")("NVTX_INJECTION64_PATH", own_path, 0);
  const char* injected = from_libc<char*(const char*)>("getenv")(injection_variable);
  if (injected == nullptr || *injected == '\0') {
    from_libc<int(const char*, const char*, int)>("setenv")(injection_variable, own_path, 1);
  } else if (std::strstr(injected, "libculprit") == nullptr) {
    refuse("CUDA_INJECTION64_PATH names another tool, ", injected);
  }
}

}  // namespace

culprit::ShimHooks& culprit::shim_hooks() {
  static constinit ShimHooks hooks{open_nvtx_ranges};
  return hooks;
}

// AddressSanitizer refuses to start behind a preloaded library, which might replace malloc. This one doesn't.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" __attribute__((visibility("default"))) const char* __asan_default_options() {
  return culprit::asan_option;
}

static int start_recorder() {
  const char* name = std::strrchr(own_path, '/');
  if (name == nullptr) return 1;
  char path[PATH_MAX + 64];
  std::snprintf(path, sizeof path, "%.*s/culprit/libculprit_recorder.so", static_cast<int>(name - own_path),
                own_path);
  void* recorder = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  void* start = recorder != nullptr ? dlsym(recorder, "InitializeInjection") : nullptr;
  if (start == nullptr) {
    // The next call to the loader frees its message.
    std::snprintf(path, sizeof path, "%s", dlerror());
    refuse("", path);
    return 1;
  }
  return reinterpret_cast<int (*)(culprit::ShimHooks&)>(start)(culprit::shim_hooks());
}

// The driver calls this from cuInit, on a thread whose stack may have no room for the dynamic loader.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  std::byte* stack = culprit::map_spare_stack();
  if (stack == nullptr) return start_recorder();
  int result = 1;
  culprit::run_on_stack(stack, [&] { result = start_recorder(); });
  munmap(stack, culprit::spare_stack_size);
  return result;
}
