#include <cstddef>
#include <cstring>

#include "diagnose/collectives.h"
#include "interpose/translate/launches.h"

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
  if (buffer == nullptr || size == nullptr) return packed;
  if (kernel.parameters.empty()) return {buffer, buffer + *size};
  // What lies between and after the parameters is whatever the program's buffer held before.
  packed.resize(*size);
  for (const Parameter parameter : kernel.parameters) {
    if (parameter.offset >= *size) continue;
    std::memcpy(&packed[parameter.offset], buffer + parameter.offset,
                std::min<size_t>(parameter.size, *size - parameter.offset));
  }
  return packed;
}

bool is_known(CUlaunchAttributeID attribute) {
  return attribute <= CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING;
}

// The rest of the union is whatever lay on the program's stack, which is not for a trace to hold.
size_t bytes_used_by(CUlaunchAttributeID attribute) {
  using Value = CUlaunchAttributeValue;
  switch (attribute) {
    case CU_LAUNCH_ATTRIBUTE_IGNORE: return 0;
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
      return offsetof(CUaccessPolicyWindow, missProp) + sizeof(CUaccessProperty);
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP: return sizeof(Value::memSyncDomainMap);
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION: return sizeof(Value::clusterDim);
    default: return is_known(attribute) ? sizeof(int) : sizeof(Value);
  }
}

// A size set on the function holds for every launch, so each launch is given it.
void add_required_cluster_size(Launch& launch, CUfunction function) {
  std::array<int, 3> size{};
  for (size_t axis = 0; axis < size.size(); ++axis) {
    cuda().cuFuncGetAttribute(
        &size.at(axis), static_cast<CUfunction_attribute>(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + axis),
        as_function(function));
  }
  if (size[0] == 0) return;
  CUlaunchAttribute cluster{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
  cluster.value.clusterDim = {static_cast<unsigned>(size[0]), static_cast<unsigned>(size[1]),
                              static_cast<unsigned>(size[2])};
  add_attribute(launch, cluster);
}

// A launch runs in its stream's context, but the driver tells of a kernel in the current one.
class InContextOfLaunch {
 public:
  explicit InContextOfLaunch(const Call& call)
      : programs_(call.context_handle), context_(call.stream ? call.stream->context->handle : programs_) {
    if (context_ != programs_) cuda().cuCtxSetCurrent(context_);
  }
  InContextOfLaunch(const InContextOfLaunch&) = delete;
  ~InContextOfLaunch() {
    if (context_ != programs_) cuda().cuCtxSetCurrent(programs_);
  }

  CUcontext context() const { return context_; }

 private:
  CUcontext programs_;
  CUcontext context_;
};

Launch& begin_launch(Call& call, const auto& shape, CUfunction function, void** each, void** extra) {
  call.recorder.streams().use(call, shape.hStream);
  return call.operation.body.emplace<Launch>(describe_launch(call, function, shape, each, extra));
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
    // Of an attribute from a later CUDA every byte may count, but only for a replay.
    const bool keeps_value = is_known(attribute.id) || call.recorder.saves_data();
    add_attribute(launch, keeps_value ? attribute : CUlaunchAttribute{.id = attribute.id});
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT ||
        attribute.id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT) {
      call.gap = "an event that a launch records cannot be replayed";
    }
  }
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
  call.recorder.streams().use(call, stream);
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

template <class Parameters>
void queuing_host_function(Call& call, const Parameters& p) {
  const auto original = [function = p.fn, data = p.userData](CUstream, CUresult) { function(data); };
  if (WrappedFunction* wrapped = wrap(call, p.hStream, p.fn != nullptr, original)) {
    auto& changed = const_cast<Parameters&>(p);
    changed.fn = run_host_function;
    changed.userData = wrapped;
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
    CULPRIT_ON_ENTRY(cuLaunchHostFunc, queuing_host_function<cuLaunchHostFunc_params>),
    CULPRIT_ON_ENTRY(cuLaunchHostFunc_v2, queuing_host_function<cuLaunchHostFunc_v2_params>),
    CULPRIT_ON_ENTRY(cuStreamAddCallback, queuing_callback),
};

}  // namespace

Launch describe_launch(Call& call, CUfunction function, Dimensions grid, Dimensions block,
                       unsigned shared_bytes, void** each, void** extra) {
  CodeRegistry& code = call.recorder.code();
  const InContextOfLaunch current(call);
  const auto known = call.thread.kernels.get(
      {function, current.context()}, reinterpret_cast<uintptr_t>(function), code.version(), [&] {
        call.thread.loads.clear();
        const Kernel* found = code.kernel(function, current.context(), call.thread.loads);
        return found != nullptr ? std::optional(found) : std::nullopt;
      });
  const Kernel& kernel = known ? **known : code.unknown_kernel(call.symbol);
  call.kernel = &kernel;
  Launch launch{kernel.id, grid, block, shared_bytes, pack_arguments(kernel, each, extra)};
  if (!call.recorder.saves_code()) return launch;
  if (code.has_cluster_sizes()) add_required_cluster_size(launch, function);
  if (is_nccl_kernel(kernel)) call.gap = "an NCCL kernel waits for other ranks, and cannot be replayed";
  if (std::string gap = code.gap_in(kernel.code); !gap.empty()) call.gap = std::move(gap);
  return launch;
}

void add_attribute(Launch& launch, const CUlaunchAttribute& attribute) {
  std::erase_if(launch.attributes,
                [&](const LaunchAttribute& earlier) { return earlier.id == attribute.id; });
  LaunchAttribute& added = launch.attributes.emplace_back(LaunchAttribute{attribute.id});
  static_assert(sizeof attribute.value == sizeof added.value);
  std::memcpy(added.value.data(), &attribute.value, bytes_used_by(attribute.id));
}

std::span<const Translation> launch_translations() { return table; }

}  // namespace culprit
