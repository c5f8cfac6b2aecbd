#include "interpose/opaque/exchanges.h"

#include <algorithm>

#include "base/units.h"
#include "interpose/host/memory.h"
#include "interpose/recorder.h"

namespace culprit {
namespace {

bool is_between_gpus(Recorder& recorder, const Transfer& transfer) {
  if (!recorder.handles().has_several_gpus() || !transfer.from.on_device() || !transfer.to.on_device())
    return false;
  const auto from = recorder.live_objects().holder_of(transfer.from.address);
  const auto to = recorder.live_objects().holder_of(transfer.to.address);
  return from && to && is_device_memory(from->kind) && is_device_memory(to->kind) &&
         from->context != to->context;
}

void copy_out(Call& call, Sighting what) {
  const auto is_refused = [&](const StagedSide& side) {
    const Range extent = side.region.extent();
    return side.what == what && cuda().cuMemcpyDtoHAsync(side.bytes.get(), extent.begin.value, extent.size,
                                                         call.stream_key.handle) != CUDA_SUCCESS;
  };
  if (std::erase_if(call.staged, is_refused) != 0)
    call.gap = "a buffer that is sent or received does not lie within device memory";
}

}  // namespace

void Exchanges::entered(Call& call) {
  const auto* copy = call.operation.as<Copy>();
  if (copy == nullptr || copy->mode != CallMode::async || !call.stream || call.stream->slot == nullptr)
    return;
  // All room is taken now, while the stream still runs and no peer waits for it.
  for (uint32_t index = 0; index < copy->transfers.size(); ++index) {
    const Transfer& transfer = copy->transfers[index];
    const bool sends = transfer.to.is_outside();
    if (!sends && !transfer.from.is_outside() && !is_between_gpus(call.recorder, transfer)) continue;
    const Region& region = sends ? transfer.from : transfer.to;
    if (auto bytes = staging_.take(call.stream->context->id, region.extent().size)) {
      call.staged.push_back(
          {index, sends ? Sighting::readback : Sighting::received, region, std::move(bytes)});
    } else {
      call.gap =
          std::format("the bytes that are being sent and received found no room in {} of pinned memory",
                      format_size(Staging::most_bytes));
    }
  }
  copy_out(call, Sighting::readback);
}

void Exchanges::returned(Call& call) {
  if (call.staged.empty() || !call.stream) return;
  if (call.operation.succeeded()) {
    copy_out(call, Sighting::received);
  } else {
    // What was to be sent is on its way all the same, so its room is not free yet.
    std::erase_if(call.staged, [](const StagedSide& side) { return side.what == Sighting::received; });
  }
  const std::scoped_lock lock(mutex_);
  pending_.push_back(
      {call.operation.entered, call.recorder.next_tick(), *call.stream, std::move(call.staged)});
  has_pending_ = true;
}

void Exchanges::collect(Operation& witness, TraceWriter::Appender& appender) {
  if (!has_pending_) return;
  // It is held throughout, so that a thread that has synchronized cannot end the process with the bytes
  // unsaved.
  const std::scoped_lock lock(mutex_);
  std::vector<std::byte> scratch;
  std::erase_if(pending_, [&](const Pending& pending) {
    if (pending.stream.context->breadcrumbs.reached(*pending.stream.slot) < pending.queued) return false;
    for (const StagedSide& side : pending.sides) {
      Region staged = side.region;
      staged.address = Address{reinterpret_cast<uintptr_t>(side.bytes.get())};
      const Bytes rows = rows_in_place(staged, scratch);
      witness.sightings.push_back({pending.copy, side.transfer, side.what,
                                   side.what == Sighting::received ? appender.save(rows) : hash_of(rows)});
    }
    return true;
  });
  has_pending_ = !pending_.empty();
}

}  // namespace culprit
