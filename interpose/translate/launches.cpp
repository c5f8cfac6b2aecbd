#include <cstring>

#include "interpose/translate/step.h"

namespace culprit {
namespace {

std::vector<std::byte> pack_arguments(const Kernel& kernel, void** each, void** extra) {
  std::vector<std::byte> packed;
  if (each != nullptr && !kernel.parameters.empty()) {
    packed.resize(kernel.parameters.back().offset + kernel.parameters.back().size);
    for (const Parameter parameter : kernel.parameters) {
      if (const void* argument = *each++) std::memcpy(&packed.at(parameter.offset), argument, parameter.size);
    }
    return packed;
  }
  const std::byte* buffer = nullptr;
  const size_t* size = nullptr;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = static_cast<const std::byte*>(extra[1]);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) size = static_cast<const size_t*>(extra[1]);
  }
  if (buffer != nullptr && size != nullptr) packed.assign(buffer, buffer + *size);
  return packed;
}

// `shape` is the call's parameters or its CUlaunchConfig, which name these fields alike.
Launch& begin_launch(Call& call, const auto& shape, CUfunction function, void** each, void** extra) {
  call.recorder.use_stream(call, shape.hStream);
  const Kernel& kernel =
      call.recorder.code().kernel(function, call.context_handle, call.symbol, call.thread.loads);
  return call.operation.body.emplace<Launch>(Launch{kernel.id,
                                                    {shape.gridDimX, shape.gridDimY, shape.gridDimZ},
                                                    {shape.blockDimX, shape.blockDimY, shape.blockDimZ},
                                                    shape.sharedMemBytes,
                                                    pack_arguments(kernel, each, extra)});
}

void add_attribute(Launch& launch, const CUlaunchAttribute& attribute) {
  LaunchAttribute& added = launch.attributes.emplace_back(LaunchAttribute{attribute.id});
  static_assert(sizeof attribute.value == sizeof added.value);
  std::memcpy(added.value.data(), &attribute.value, sizeof attribute.value);
}

void launching(Call& call, const cuLaunchKernel_params& p) {
  begin_launch(call, p, p.f, p.kernelParams, p.extra);
}

void launching_cooperative(Call& call, const cuLaunchCooperativeKernel_params& p) {
  CUlaunchAttribute cooperative{.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE};
  cooperative.value.cooperative = 1;
  add_attribute(begin_launch(call, p, p.f, p.kernelParams, nullptr), cooperative);
}

void launching_with_attributes(Call& call, const cuLaunchKernelEx_params& p) {
  if (p.config == nullptr) return;
  Launch& launch = begin_launch(call, *p.config, p.f, p.kernelParams, p.extra);
  if (p.config->attrs == nullptr) return;
  for (const CUlaunchAttribute& attribute : std::span(p.config->attrs, p.config->numAttrs)) {
    add_attribute(launch, attribute);
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT ||
        attribute.id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT) {
      call.gap = "an event that a launch records cannot be replayed";
    }
  }
}

// It has its place in the stream, so that `explain` can blame it.
void launching_graph(Call& call, const cuGraphLaunch_params& p) {
  call.recorder.use_stream(call, p.hStream);
  call.operation.body = Gap{"cuGraphLaunch cannot be replayed"};
}

// CUPTI shows only the queuing of a host function, so the function is wrapped to show when it runs.
struct WrappedFunction {
  Recorder& recorder;
  Operation run;
  std::function<void(CUstream, CUresult)> function;

  void invoke(CUstream stream, CUresult status) {
    run.result = Result{status};
    recorder.guarded([&] { recorder.record_now(run); });
    function(stream, status);
    std::get<HostFunctionRun>(run.body).ended = true;
    if (status == CUDA_SUCCESS) recorder.guarded([&] { recorder.record_now(run); });
  }
};

void run_callback(CUstream stream, CUresult status, void* wrapped) {
  const std::unique_ptr<WrappedFunction> owned(static_cast<WrappedFunction*>(wrapped));
  owned->invoke(stream, status);
}

void run_host_function(void* wrapped) { run_callback(nullptr, CUDA_SUCCESS, wrapped); }

// Null if the call is to be left as it is.
WrappedFunction* wrap(Call& call, CUstream stream, bool has_function,
                      std::function<void(CUstream, CUresult)> function) {
  call.recorder.use_stream(call, stream);
  call.operation.body = HostFunction{};
  if (!call.stream || !has_function) return nullptr;
  Operation run{.context = call.operation.context,
                .stream = call.operation.stream,
                .body = HostFunctionRun{call.recorder.fix_entry(call)}};
  auto* wrapped = new WrappedFunction{call.recorder, std::move(run), std::move(function)};
  call.at_return = [wrapped](bool succeeded) {
    if (!succeeded) delete wrapped;
  };
  return wrapped;
}

void queuing_host_function(Call& call, const cuLaunchHostFunc_params& p) {
  const auto original = [function = p.fn, data = p.userData](CUstream, CUresult) { function(data); };
  if (WrappedFunction* wrapped = wrap(call, p.hStream, p.fn != nullptr, original)) {
    const_cast<cuLaunchHostFunc_params&>(p) = {p.hStream, run_host_function, wrapped};
  }
}

void queuing_callback(Call& call, const cuStreamAddCallback_params& p) {
  const auto original = [function = p.callback, data = p.userData](CUstream stream, CUresult status) {
    function(stream, status, data);
  };
  if (WrappedFunction* wrapped = wrap(call, p.hStream, p.callback != nullptr, original)) {
    const_cast<cuStreamAddCallback_params&>(p) = {p.hStream, run_callback, wrapped, p.flags};
  }
}

constexpr std::array table{
    CULPRIT_ON_ENTRY(cuLaunchKernel, launching),
    CULPRIT_ON_ENTRY(cuLaunchKernelEx, launching_with_attributes),
    CULPRIT_ON_ENTRY(cuLaunchCooperativeKernel, launching_cooperative),
    CULPRIT_ON_ENTRY(cuGraphLaunch, launching_graph),
    CULPRIT_ON_ENTRY(cuLaunchHostFunc, queuing_host_function),
    CULPRIT_ON_ENTRY(cuStreamAddCallback, queuing_callback),
};

}  // namespace

std::span<const Translation> launch_translations() { return table; }

}  // namespace culprit
