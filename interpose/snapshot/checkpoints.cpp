#include "interpose/snapshot/checkpoints.h"

#include "base/log.h"
#include "base/search.h"
#include "capture_format/cubin.h"
#include "capture_format/instructions.h"
#include "interpose/recorder.h"

namespace culprit {
namespace {

// For all checkpoints together. They keep the pauses, and the trace, small.
constexpr uint64_t most_written_bytes = uint64_t{128} << 20;
constexpr uint64_t most_scanned_bytes = uint64_t{256} << 30;
// What a checkpoint costs however little memory there is, counted as bytes scanned.
constexpr uint64_t least_scanned_bytes = uint64_t{256} << 20;

constexpr std::hash<std::string_view> hash_name;

std::vector<Range> device_allocations(Recorder& recorder) {
  std::vector<Range> ranges;
  recorder.live_objects().for_each([&](const Operation& creation) {
    const auto* alloc = creation.as<Alloc>();
    if (alloc != nullptr && creation.succeeded() && is_device_memory(alloc->kind))
      ranges.push_back(alloc->range);
  });
  std::erase_if(ranges, [](Range range) { return !is_readable(range.begin); });
  return ranges;
}

}  // namespace

void Checkpoints::module_loaded(Bytes cubin) {
  if (has_ended_) return;
  const CubinSymbols symbols = cubin_symbols(cubin);
  const std::scoped_lock lock(mutex_);
  for (size_t index = 0; const std::string_view name : symbols.functions) {
    if (has_ordering_atomics(symbols.code[index++])) reordering_.insert(hash_name(name));
  }
  has_any_ = !reordering_.empty();
}

bool Checkpoints::may_reorder(const Kernel& kernel) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, added] = by_kernel_.try_emplace(kernel.id);
  if (added) entry->second = reordering_.contains(hash_name(kernel.name));
  return entry->second;
}

void Checkpoints::returned(Call& call) {
  if (has_ended_) return;
  if (call.kernel != nullptr && call.operation.is<Launch>() && may_reorder(*call.kernel)) is_due_ = true;
  // Which kernels a graph holds is not looked into.
  if (call.operation.is<GraphLaunch>() && has_any_) is_due_ = true;
  if (is_due_ && first_with(call.operation.sightings, Sighting::readback, &BufferSighting::what) != nullptr)
    call.recorder.host_buffers().while_gpu_is_idle(call.operation.returned, [&] { take(call); });
}

// A replay can do without, so a failure only ends the checkpoints.
void Checkpoints::take(Call& call) {
  is_due_ = false;
  const RunningOwnCode own_code(call.thread);
  try {
    if (call.context == nullptr || call.recorder.handles().context_count() != 1 ||
        (context_ && context_ != call.context->id))
      throw NoSnapshot("the program has had several contexts");
    if (!saver_) saver_.emplace(writer_);
    context_ = call.context->id;

    // They must not take the room that the program's own data needs.
    const uint64_t room = std::min(most_written_bytes - bytes_written_, writer_.room() / 16);
    PageSaver::Sizes sizes;
    for (const Transfer& upload :
         saver_->save_allocations(device_allocations(call.recorder), Deadline::max(), room, sizes))
      call.operation.checkpoint.push_back({upload.to.address, *upload.source});
    bytes_written_ += sizes.written + call.operation.checkpoint.size() * sizeof(SavedPiece);
    bytes_scanned_ += std::max(call.recorder.live_objects().device_bytes(), least_scanned_bytes);
    if (bytes_written_ >= most_written_bytes || bytes_scanned_ > most_scanned_bytes) has_ended_ = true;
  } catch (const std::runtime_error& problem) {
    debug_log("no more checkpoints: {}", problem.what());
    has_ended_ = true;
  }
}

}  // namespace culprit
