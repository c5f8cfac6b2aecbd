#include "interpose/breadcrumbs.h"

#include <sys/mman.h>

#include <algorithm>

namespace culprit {
namespace {

// Whether this call raised it.
bool raise_to(std::atomic<Tick>& field, Tick tick) {
  Tick seen = field.load();
  while (seen < tick) {
    if (field.compare_exchange_weak(seen, tick)) return true;
  }
  return false;
}

}  // namespace

// The memory is culprit's own, so that it stays readable when the context goes. A shared mapping also keeps
// its pages across a fork, where a private one would be copied away from under the GPU.
Breadcrumbs::Breadcrumbs()
    : words_(map_memory(capacity * sizeof(Tick), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS)) {
  const RelaxedCapture relaxed;
  if (cuda().cuMemHostRegister(words_.get(), capacity * sizeof(Tick), CU_MEMHOSTREGISTER_DEVICEMAP) ==
      CUDA_SUCCESS) {
    cuda().cuMemHostGetDevicePointer(&words_on_device_, words_.get(), 0);
  }
}

Breadcrumbs::Slot* Breadcrumbs::claim(StreamId stream) {
  if (words_on_device_ == 0) return nullptr;
  const std::scoped_lock lock(claiming_);
  size_t index = 0;
  while (index < used_ &&
         !(slots_[index].retired && slots_[index].reported.load() == slots_[index].requested.load())) {
    ++index;
  }
  if (index == capacity) return nullptr;
  slots_[index].retired = false;
  slots_[index].stream = stream;
  if (index == used_) ++used_;
  return &slots_[index];
}

void Breadcrumbs::retire(Slot& slot) {
  const std::scoped_lock lock(claiming_);
  // The call that saw the last breadcrumb may have been written before that work itself, and a ring would
  // then lose it first. So a later call reports it again.
  if (Tick last = slot.requested) slot.reported.compare_exchange_strong(last, Tick{last.value - 1});
  slot.retired = true;
  has_retired_ = true;
}

bool Breadcrumbs::leave(Slot& slot, CUstream handle, Tick returned) {
  const CUdeviceptr word = words_on_device_ + static_cast<size_t>(&slot - slots_.data()) * sizeof(Tick);
  // Threads that share a stream must not queue an earlier tick behind a later one, or the stream would seem
  // stuck there. The later one was taken after both pieces of work were queued, and so stands for both.
  const std::scoped_lock lock(slot.leaving);
  if (slot.requested.load() >= returned) return true;
  if (cuda().cuStreamWriteValue64(handle, word, returned.value, 0) != CUDA_SUCCESS) return false;
  slot.requested = returned;
  return true;
}

Tick Breadcrumbs::written(size_t slot) const {
  return Tick{std::atomic_ref(reinterpret_cast<uint64_t*>(words_.get())[slot]).load()};
}

void Breadcrumbs::report_new(std::vector<Breadcrumb>& finished) {
  for (size_t index = 0, used = used_; index < used; ++index) {
    Slot& slot = slots_[index];
    if (slot.reported.load() == slot.requested.load()) continue;
    const StreamId stream = slot.stream;
    const Tick tick = written(index);
    if (raise_to(slot.reported, tick)) finished.push_back({stream, tick});
  }
}

void Breadcrumbs::report_retired(std::vector<Breadcrumb>& finished) {
  if (!has_retired_.load(std::memory_order_relaxed)) return;
  const std::scoped_lock lock(claiming_);
  report_new(finished);
  has_retired_ = std::ranges::any_of(std::span(slots_).first(used_), [](const Slot& slot) {
    return slot.retired && slot.reported.load() != slot.requested.load();
  });
}

void Breadcrumbs::report_all(std::vector<Breadcrumb>& finished) const {
  for (size_t index = 0, used = used_; index < used; ++index) {
    if (const Tick tick = written(index)) finished.push_back({slots_[index].stream, tick});
  }
}

void Breadcrumbs::report_unfinished(std::vector<Breadcrumb>& unfinished) const {
  for (size_t index = 0, used = used_; index < used; ++index) {
    const Tick requested = slots_[index].requested;
    if (written(index) < requested) unfinished.push_back({slots_[index].stream, requested});
  }
}

void Breadcrumbs::report_busy(std::vector<BusyStream>& busy) const {
  for (size_t index = 0, used = used_; index < used; ++index) {
    const Tick requested = slots_[index].requested;
    if (const Tick reached = written(index); reached < requested)
      busy.push_back({slots_[index].stream, reached});
  }
}

}  // namespace culprit
