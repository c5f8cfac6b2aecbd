#include "replay/engine/machine.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/search.h"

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
    if (set != nullptr && operation.succeeded()) {
      limits[set->limit] = std::max(limits[set->limit], set->value);
    }
  }
  for (const auto [limit, value] : limits) {
    check(cuda().cuCtxSetLimit(static_cast<CUlimit>(limit), value), "setting a limit");
  }
  return context;
}

const Gpu& recorded_gpu(const Model& model) {
  if (model.trace().attachment(attached_no_data))
    throw CannotTell("the trace was packed with --no-data, so it cannot be replayed");
  if (model.gpu() == nullptr) throw CannotTell("no GPU work was recorded");
  return *model.gpu();
}

std::vector<WatchedRange> allocate_stand_ins(const Model& model) {
  std::vector<Range> registered;
  for (const Allocation& allocation : model.allocations()) {
    if (allocation.kind == MemoryKind::registered) registered.push_back(rounded_out(allocation.range, 4096));
  }
  std::vector<WatchedRange> stand_ins;
  for (const Range range : joined(std::move(registered))) {
    void* pinned = nullptr;
    check(cuda().cuMemHostAlloc(&pinned, range.size, CU_MEMHOSTALLOC_DEVICEMAP), "allocating pinned memory");
    stand_ins.push_back({{Address{reinterpret_cast<uintptr_t>(pinned)}, range.size}, range.begin});
  }
  return stand_ins;
}

}  // namespace

Machine::Machine(const Model& model, const std::optional<Instruments>& instruments)
    : device(choose_device(recorded_gpu(model))),
      memory(model, device),
      context(open_context(model, device)),
      modules(model),
      lanes(model),
      stand_ins(allocate_stand_ins(model)) {
  std::vector<WatchedRange> watched = modules.variable_ranges(model);
  watched.insert(watched.end(), stand_ins.begin(), stand_ins.end());
  for (const Range pages : memory.pages()) watched.push_back({pages, pages.begin});
  std::ranges::transform(watched, std::back_inserter(own), &WatchedRange::actual);
  own = joined(std::move(own));
  if (!instruments) return;
  const std::filesystem::path files = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  lab.emplace(watched, files / "output_words.fatbin", lanes.spare());
  probe.emplace(model, instruments->sanitizer, instruments->why_not, files, context, modules.kernels(),
                std::move(watched));
}

void Machine::reset(const Plan& plan) {
  if (!plan.changes.inject.empty() && !fault_kernels) fault_kernels.emplace();
  if (plan.memory.shared_fill && !shared_fill) shared_fill.emplace(device);
  for (const WatchedRange& stand_in : stand_ins) {
    std::memset(reinterpret_cast<void*>(stand_in.actual.begin.value), plan.memory.fill, stand_in.actual.size);
  }
  modules.restore_variables();
  memory.reset(plan.memory.fill);
  lanes.reset(plan);
  if (probe) probe->begin_run(plan);
}

void Machine::require_own(Range actual) const {
  const auto around = std::ranges::upper_bound(own, actual.begin, {}, &Range::end);
  if (actual.size != 0 &&
      (around == own.end() || actual.begin < around->begin || around->end() < actual.end()))
    throw CannotTell("the trace names memory that it never allocated, which a replay does not touch");
}

Address Machine::stand_in_for(Address registered) const {
  const WatchedRange& stand_in = *last_up_to(stand_ins, registered, &WatchedRange::recorded);
  return stand_in.actual.begin + (registered - stand_in.recorded);
}

}  // namespace culprit
