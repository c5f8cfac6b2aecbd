#include "replay/engine/machine.h"

#include <cstring>

#include "capture_format/error.h"

namespace culprit {
namespace {

// The recorded card if it is here, else one that runs the same code.
CUdevice choose_device(const Gpu& recorded) {
  if (const CUresult result = cuda().cuInit(0); result != CUDA_SUCCESS) {
    throw CannotTell(std::format("this needs a GPU, and the NVIDIA driver found none to use ({})",
                                 error_name(Result{result})));
  }
  int count = 0;
  check(cuda().cuDeviceGetCount(&count), "counting GPUs");
  std::optional<CUdevice> alike;
  std::string others;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice device = 0;
    check(cuda().cuDeviceGet(&device, ordinal), "opening a GPU");
    const Gpu gpu = describe_gpu(device);
    if (gpu.compute_capability != recorded.compute_capability) {
      others += std::format("; there is {} (sm_{})", gpu.model, gpu.compute_capability);
    } else if (!alike || gpu.uuid == recorded.uuid) {
      alike = device;
    }
  }
  if (alike) return *alike;
  throw CannotTell(std::format("this needs a GPU of the recorded architecture, {} (sm_{}){}", recorded.model,
                               recorded.compute_capability, others));
}

CUcontext open_context(const Model& model, CUdevice device) {
  CUcontext context = nullptr;
  check(cuda().cuDevicePrimaryCtxRetain(&context, device), "creating a context");
  check(cuda().cuCtxSetCurrent(context), "creating a context");
  // Some limits cannot change once a kernel has run, so each is set once, to the most that was asked.
  std::map<uint32_t, uint64_t> limits;
  for (const Operation& operation : model.operations()) {
    const auto* set = operation.as<SetLimit>();
    if (set != nullptr && operation.succeeded())
      limits[set->limit] = std::max(limits[set->limit], set->value);
  }
  for (const auto [limit, value] : limits)
    check(cuda().cuCtxSetLimit(static_cast<CUlimit>(limit), value), "setting a limit");
  return context;
}

const Gpu& recorded_gpu(const Model& model) {
  if (model.gpu() == nullptr) throw CannotTell("no GPU work was recorded");
  return *model.gpu();
}

}  // namespace

Machine::Machine(const Model& model)
    : device(choose_device(recorded_gpu(model))),
      memory(model, device),
      context(open_context(model, device)),
      modules(model),
      lanes(model) {}

Address Machine::stand_in_for(Range registered, uint8_t fill) {
  // Keeps the address's place in its page, and so its alignment.
  const uint64_t lead = registered.begin.value % 4096;
  void*& pinned = stand_ins_[{registered.begin, registered.size}];
  if (pinned == nullptr)
    check(cuda().cuMemHostAlloc(&pinned, lead + registered.size, CU_MEMHOSTALLOC_DEVICEMAP),
          "allocating pinned memory");
  wait_for_gpu();
  std::memset(pinned, fill, lead + registered.size);
  return Address{reinterpret_cast<uintptr_t>(pinned) + lead};
}

}  // namespace culprit
