#include "interpose/state/code.h"

#include <algorithm>
#include <mutex>

#include "capture_format/cubin.h"

namespace culprit {
namespace {

constexpr std::hash<std::string_view> hash_name;

const char* name_of(CUfunction function) {
  const char* name = nullptr;
  return cuda().cuFuncGetName(&name, function) == CUDA_SUCCESS ? name : nullptr;
}

std::vector<Parameter> parameters_of(CUfunction function) {
  std::vector<Parameter> parameters;
  size_t offset = 0;
  size_t size = 0;
  while (cuda().cuFuncGetParamInfo(function, parameters.size(), &offset, &size) == CUDA_SUCCESS) {
    parameters.push_back({static_cast<uint32_t>(offset), static_cast<uint32_t>(size)});
  }
  return parameters;
}

std::vector<CUfunction> kernels_in(CUmodule module) {
  unsigned count = 0;
  cuda().cuModuleGetFunctionCount(&count, module);
  std::vector<CUfunction> functions(count);
  if (cuda().cuModuleEnumerateFunctions(functions.data(), count, module) != CUDA_SUCCESS) return {};
  return functions;
}

std::vector<std::string_view> kernel_names_in(CUmodule module) {
  std::vector<std::string_view> names;
  for (CUfunction function : kernels_in(module)) {
    if (const char* name = name_of(function)) names.emplace_back(name);
  }
  return names;
}

// Literals, tables of virtual functions and the empty objects of CUDA's headers. Some hold addresses of code.
bool is_constant_of_the_compiler(std::string_view name) {
  return name.starts_with("_ZTV") ||
         std::ranges::any_of(std::array{"$", "__unnamed_", "4cuda3std", "6thrust"},
                             [&](const char* part) { return name.find(part) != std::string_view::npos; });
}

}  // namespace

CUfunction as_function(CUfunction handle) {
  CUfunction function = nullptr;
  return cuda().cuKernelGetFunction(&function, reinterpret_cast<CUkernel>(handle)) == CUDA_SUCCESS ? function
                                                                                                   : handle;
}

CUmodule module_of(CUfunction handle) {
  CUmodule module = nullptr;
  return cuda().cuFuncGetModule(&module, as_function(handle)) == CUDA_SUCCESS ? module : nullptr;
}

bool CodeRegistry::Cubin::defines(std::string_view symbol) const {
  return std::ranges::binary_search(symbols, hash_name(symbol));
}

void CodeRegistry::loaded(ModuleLoad load, CUcontext context, Bytes cubin) {
  if (!writer_.saves_code()) return;
  Cubin entry{.context = context, .contents = hash_of(cubin)};
  const CubinSymbols symbols = cubin_symbols(cubin);
  std::ranges::transform(symbols.functions, std::back_inserter(entry.symbols), hash_name);
  std::ranges::transform(symbols.variables, std::back_inserter(entry.symbols), hash_name);
  std::ranges::sort(entry.symbols);
  for (const std::string_view name : symbols.variables) {
    if (!is_constant_of_the_compiler(name)) entry.variables.emplace_back(name);
  }

  const std::scoped_lock lock(mutex_);
  entry.id = CodeId{++last_code_};
  writer_.define_code(entry.id, cubin);
  const auto is_device_launch = [](std::string_view name) {
    return name.find("cuda") != std::string_view::npos &&
           (name.find("LaunchDevice") != std::string_view::npos || name.ends_with("GraphLaunch"));
  };
  if (std::ranges::any_of(symbols.functions, is_device_launch))
    gaps_[entry.id] = "a kernel that launches kernels cannot be replayed";
  if (old_cupti_release_ != 0 && cuda_release_of(cubin) > old_cupti_release_) {
    gaps_[entry.id] = std::format(
        "the program has code from CUDA {}, some of whose calls a libcupti of CUDA {} does not see; name a "
        "newer one in CULPRIT_CUPTI",
        cuda_release_of(cubin), old_cupti_release_);
  }
  if (!gaps_.empty()) has_gaps_ = true;
  cubins_[load] = std::move(entry);
}

std::vector<Global> CodeRegistry::variables() {
  std::vector<std::pair<CUmodule, Global>> named;
  {
    const std::shared_lock lock(mutex_);
    for (const auto& [load, cubin] : cubins_) {
      if (cubin.module == nullptr) continue;
      for (const std::string& name : cubin.variables)
        named.emplace_back(cubin.module, Global{cubin.id, name});
    }
  }
  std::vector<Global> found;
  for (auto& [module, variable] : named) {
    CUdeviceptr address = 0;
    size_t size = 0;
    // Shared memory and the driver's own symbols are not found.
    if (cuda().cuModuleGetGlobal(&address, &size, module, variable.name.c_str()) != CUDA_SUCCESS) continue;
    variable.range = {Address{address}, size};
    found.push_back(std::move(variable));
  }
  return found;
}

void CodeRegistry::add_gap_to_all(std::string reason) {
  const std::scoped_lock lock(mutex_);
  gap_in_all_ = std::move(reason);
  has_gaps_ = true;
}

std::string CodeRegistry::gap_in(CodeId code) {
  if (!has_gaps_) return {};
  const std::shared_lock lock(mutex_);
  const auto found = gaps_.find(code);
  return found != gaps_.end() ? found->second : gap_in_all_;
}

void CodeRegistry::unloading(ModuleLoad load) {
  const std::scoped_lock lock(mutex_);
  if (const auto cubin = cubins_.extract(load)) modules_.erase(cubin.mapped().module);
  ++version_;
  by_handle_.clear();
}

void CodeRegistry::tie(CUmodule module, std::span<const ModuleLoad> loads) {
  if (module == nullptr || loads.size() != 1) return;
  const std::scoped_lock lock(mutex_);
  const auto cubin = cubins_.find(loads.front());
  if (cubin != cubins_.end() && modules_.try_emplace(module, cubin->second.id).second) {
    cubin->second.module = module;
  }
}

std::vector<CodeRegistry::Cubin*> CodeRegistry::untied_defining(CUcontext context, std::string_view symbol) {
  std::vector<Cubin*> found;
  for (auto& [load, cubin] : cubins_) {
    if (cubin.module == nullptr && cubin.context == context && cubin.defines(symbol)) found.push_back(&cubin);
  }
  return found;
}

CodeId CodeRegistry::code_of(CUmodule module, CUcontext context, std::string_view symbol) {
  if (module == nullptr || !writer_.saves_code()) return {};
  {
    const std::shared_lock lock(mutex_);
    if (const auto tied = modules_.find(module); tied != modules_.end()) return tied->second;
  }
  // Eager loading brings many modules in one call, so they are told apart by the kernels that they hold.
  const std::vector<std::string_view> names = kernel_names_in(module);
  const std::scoped_lock lock(mutex_);
  if (const auto tied = modules_.find(module); tied != modules_.end()) return tied->second;
  std::vector<Cubin*> candidates = untied_defining(context, symbol);
  std::erase_if(candidates, [&](const Cubin* cubin) {
    return !std::ranges::all_of(names, [&](std::string_view name) { return cubin->defines(name); });
  });
  const auto differs = [&](const Cubin* cubin) { return cubin->contents != candidates.front()->contents; };
  if (candidates.empty() || std::ranges::any_of(candidates, differs)) return {};
  candidates.front()->module = module;
  return modules_[module] = candidates.front()->id;
}

const Kernel& CodeRegistry::unknown_kernel(const char* symbol) {
  return intern({.name = symbol != nullptr ? symbol : "(unknown kernel)"});
}

const Kernel* CodeRegistry::kernel(CUfunction handle, CUcontext context,
                                   const std::vector<ModuleLoad>& loads) {
  {
    const std::shared_lock lock(mutex_);
    if (const auto known = by_handle_.find({handle, context}); known != by_handle_.end()) {
      return known->second;
    }
  }
  CUfunction function = as_function(handle);
  const char* name = name_of(function);
  if (name == nullptr) return nullptr;

  CUmodule module = module_of(function);
  tie(module, loads);
  if (loads_whole_modules_ && module != nullptr) {
    for (CUfunction neighbour : kernels_in(module)) cuda().cuFuncLoad(neighbour);
  }
  const Kernel& kernel =
      intern({.code = code_of(module, context, name), .name = name, .parameters = parameters_of(function)});
  const std::scoped_lock lock(mutex_);
  return by_handle_[{handle, context}] = &kernel;
}

const Kernel& CodeRegistry::intern(Kernel kernel) {
  const std::scoped_lock lock(mutex_);
  // With no code to tell them apart, two kernels of one name may still differ in their parameters.
  auto key = std::pair(kernel.code, kernel.name);
  for (const Parameter parameter : kernel.parameters) key.second += std::format(" {}", parameter.size);
  kernel.id = KernelId{static_cast<uint32_t>(kernels_.size() + 1)};
  const auto [entry, added] = kernels_.try_emplace(std::move(key), std::move(kernel));
  if (added) writer_.define(entry->second);
  return entry->second;
}

}  // namespace culprit
