#include "interpose/translate/step.h"

// Lazy loading can bring a module in during any of these calls, which is the one chance to learn its handle.

namespace culprit {
namespace {

CUmodule module_from(CUmodule module) { return module; }
CUmodule module_from(CUfunction function) { return module_of(function); }
CUmodule module_from(CUkernel kernel) { return module_of(reinterpret_cast<CUfunction>(kernel)); }
CUmodule module_from(CUlibrary library) {
  CUmodule module = nullptr;
  cuda().cuLibraryGetModule(&module, library);
  return module;
}

void tie_loads(Call& call, auto handle) {
  if (!call.thread.loads.empty()) call.recorder.code().tie(module_from(handle), call.thread.loads);
}

constexpr auto loaded_module = [](Call& call, const auto& p) { tie_loads(call, *p.module); };
constexpr auto loaded_library = [](Call& call, const auto& p) { tie_loads(call, *p.library); };
constexpr auto used_module = [](Call& call, const auto& p) { tie_loads(call, p.hmod); };
constexpr auto used_library = [](Call& call, const auto& p) { tie_loads(call, p.library); };
constexpr auto used_kernel = [](Call& call, const auto& p) { tie_loads(call, p.kernel); };
constexpr auto used_function = [](Call& call, const auto& p) { tie_loads(call, p.hfunc); };

// A replay derives the attributes that permit a launch from the launch itself. A cluster size changes it.
constexpr auto setting_attribute = [](Call& call, const auto& p) {
  if (p.attrib == CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH) call.recorder.code().expect_cluster_sizes();
  call.keep = Call::Keep::if_fatal;
};

void found_global(Call& call, const auto& p, auto handle) {
  tie_loads(call, handle);
  CUmodule module = module_from(handle);
  CUdeviceptr address = 0;
  size_t size = 0;
  // The program may have asked for only one of the two.
  if (cuda().cuModuleGetGlobal(&address, &size, module, p.name) != CUDA_SUCCESS) return;
  call.keep = Call::Keep::always;
  call.operation.body = Global{
      call.recorder.code().code_of(module, call.context_handle, p.name), p.name, {address_of(address), size}};
}

constexpr auto found_module_global = [](Call& call, const auto& p) { found_global(call, p, p.hmod); };
constexpr auto found_library_global = [](Call& call, const auto& p) { found_global(call, p, p.library); };

// Unloading waits for the context's work, if any of the code had been loaded. The runtime unloads all that it
// has when the process exits, which is no call of the program's.
constexpr auto unloading = [](Call& call, const auto&) {
  const CodeRegistry& code = call.recorder.code();
  call.rule_kind = CallKind::other;
  if (code.is_exiting()) {
    call.keep = Call::Keep::if_fatal;
    return;
  }
  call.operation.body = Sync{SyncScope::context};
  call.at_return = [&call, &code, before = code.version()](bool) {
    if (code.version() != before) return;
    call.operation.body = BareCall{};
    call.keep = Call::Keep::if_fatal;
  };
};

constexpr std::array table{
    CULPRIT_ON_ENTRY(cuModuleUnload, unloading),
    CULPRIT_ON_ENTRY(cuLibraryUnload, unloading),
    CULPRIT_ON_BOTH(cuModuleLoad, keep_if_fatal, loaded_module),
    CULPRIT_ON_BOTH(cuModuleLoadData, keep_if_fatal, loaded_module),
    CULPRIT_ON_BOTH(cuModuleLoadDataEx, keep_if_fatal, loaded_module),
    CULPRIT_ON_BOTH(cuModuleLoadFatBinary, keep_if_fatal, loaded_module),
    CULPRIT_ON_BOTH(cuModuleGetFunction, keep_if_fatal, used_module),
    CULPRIT_ON_BOTH(cuLibraryLoadData, keep_if_fatal, loaded_library),
    CULPRIT_ON_BOTH(cuLibraryLoadFromFile, keep_if_fatal, loaded_library),
    CULPRIT_ON_BOTH(cuLibraryGetModule, keep_if_fatal, used_library),
    CULPRIT_ON_BOTH(cuKernelGetFunction, keep_if_fatal, used_kernel),
    CULPRIT_ON_BOTH(cuKernelGetAttribute, keep_if_fatal, used_kernel),
    CULPRIT_ON_BOTH(cuKernelSetAttribute, setting_attribute, used_kernel),
    CULPRIT_ON_BOTH(cuFuncGetAttribute, keep_if_fatal, used_function),
    CULPRIT_ON_BOTH(cuFuncSetAttribute, setting_attribute, used_function),
    CULPRIT_ON_BOTH(cuModuleGetGlobal_v2, keep_if_fatal, found_module_global),
    CULPRIT_ON_BOTH(cuLibraryGetGlobal, keep_if_fatal, found_library_global),
};

}  // namespace

std::span<const Translation> code_translations() { return table; }

}  // namespace culprit
