#include "replay/engine/modules.h"

#include <cstring>

#include "capture_format/cubin.h"

namespace culprit {
namespace {

// These hold handles of the recorded process, tune speed alone, or let a kernel start before its predecessor
// has finished, where a replay counts on that order.
bool is_left_out(uint32_t attribute) {
  switch (attribute) {
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
    case CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY:
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
    case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE: return true;
    default: return false;
  }
}

}  // namespace

Modules::Modules(const Model& model) {
  for (const Operation& operation : model.operations()) {
    if (!operation.succeeded()) continue;
    if (const auto* launch = operation.as<Launch>()) prepare(model.trace(), *launch);
    if (const auto* global = operation.as<Global>(); global != nullptr && global->code) {
      load(model.trace(), global->code);
    }
  }
  save_variables();
}

// A library has thousands of variables. Waiting for each copy would cost a turn of every other process on the
// GPU.
void Modules::save_variables() {
  uint64_t size = 0;
  for (const Variable& variable : variables_) size += variable.size;
  if (size == 0) return;
  CUdeviceptr next = initial_values_.emplace(size).address();
  for (Variable& variable : variables_) {
    variable.initial = std::exchange(next, next + variable.size);
    check(cuda().cuMemcpyAsync(variable.initial, variable.address, variable.size, nullptr),
          "saving a module's variable");
  }
}

CUmodule Modules::load(const Trace& trace, CodeId code) {
  CUmodule& module = modules_[code];
  if (module != nullptr) return module;
  const Bytes cubin = trace.blobs.get(trace.code.at(code).cubin);
  check(cuda().cuModuleLoadData(&module, cubin.data()), "loading the recorded code");

  for (const std::string_view name : cubin_symbols(cubin).variables) {
    Variable variable;
    // Shared memory and the driver's own symbols are in the table too, and are not found here.
    const CUresult result =
        cuda().cuModuleGetGlobal(&variable.address, &variable.size, module, std::string(name).c_str());
    if (result == CUDA_SUCCESS && variable.size != 0) variables_.push_back(variable);
  }
  return module;
}

// The recorded launch succeeded, so the program had permitted whatever it needs.
void Modules::prepare(const Trace& trace, const Launch& launch) {
  const Kernel& kernel = trace.kernels.at(launch.kernel);
  LoadedKernel& loaded = kernels_[launch.kernel];
  if (loaded.function == nullptr) {
    loaded.module = load(trace, kernel.code);
    check(cuda().cuModuleGetFunction(&loaded.function, loaded.module, kernel.name.c_str()),
          "looking up " + kernel.name);
    // Fails, harmlessly, on a GPU without clusters.
    cuda().cuFuncSetAttribute(loaded.function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    int static_bytes = 0;
    check(cuda().cuFuncGetAttribute(&static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, loaded.function),
          "looking up " + kernel.name);
    if (static_bytes != 0) with_static_shared_memory_.insert(launch.kernel);
  }
  if (uint32_t& allowed = shared_bytes_allowed_[launch.kernel]; launch.shared_bytes > allowed) {
    allowed = launch.shared_bytes;
    check(cuda().cuFuncSetAttribute(loaded.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                    static_cast<int>(launch.shared_bytes)),
          "allowing shared memory for " + kernel.name);
  }
}

void Modules::launch(const Launch& launch, std::span<std::byte> arguments, CUstream stream) const {
  std::vector<CUlaunchAttribute> attributes;
  for (const LaunchAttribute& recorded : launch.attributes) {
    if (is_left_out(recorded.id)) continue;
    CUlaunchAttribute& attribute =
        attributes.emplace_back(CUlaunchAttribute{static_cast<CUlaunchAttributeID>(recorded.id)});
    std::memcpy(&attribute.value, recorded.value.data(), sizeof attribute.value);
  }
  const CUlaunchConfig config{launch.grid[0],      launch.grid[1],
                              launch.grid[2],      launch.block[0],
                              launch.block[1],     launch.block[2],
                              launch.shared_bytes, stream,
                              attributes.data(),   static_cast<unsigned>(attributes.size())};
  size_t size = arguments.size();
  std::array<void*, 5> packed{CU_LAUNCH_PARAM_BUFFER_POINTER, arguments.data(), CU_LAUNCH_PARAM_BUFFER_SIZE,
                              &size, CU_LAUNCH_PARAM_END};
  check(cuda().cuLaunchKernelEx(&config, kernels_.at(launch.kernel).function, nullptr,
                                size != 0 ? packed.data() : nullptr),
        "launching");
}

bool Modules::uses_shared_memory(const Launch& launch) const {
  return launch.shared_bytes != 0 || with_static_shared_memory_.contains(launch.kernel);
}

Address Modules::address_of(const Global& global) const {
  CUdeviceptr address = 0;
  check(cuda().cuModuleGetGlobal(&address, nullptr, modules_.at(global.code), global.name.c_str()),
        "looking up a module's variable");
  return Address{address};
}

std::vector<WatchedRange> Modules::variable_ranges(const Model& model) const {
  std::map<Address, Address> recorded;
  for (const Operation& operation : model.operations()) {
    const auto* global = operation.as<Global>();
    if (global != nullptr && global->code && operation.succeeded()) {
      recorded[address_of(*global)] = global->range.begin;
    }
  }
  constexpr uint64_t beyond_any_pointer = uint64_t{1} << 59;
  std::vector<WatchedRange> ranges;
  for (const Variable& variable : variables_) {
    const Address actual{variable.address};
    ranges.push_back(
        {{actual, variable.size}, recorded.try_emplace(actual, actual + beyond_any_pointer).first->second});
  }
  return ranges;
}

void Modules::restore_variables() const {
  for (const Variable& variable : variables_) {
    check(cuda().cuMemcpyAsync(variable.address, variable.initial, variable.size, nullptr),
          "restoring a module's variable");
  }
}

}  // namespace culprit
