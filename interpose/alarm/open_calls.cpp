#include "interpose/alarm/open_calls.h"

#include <sys/syscall.h>
#include <unistd.h>

namespace culprit {

void OpenCalls::Slot::enter(const Operation& call, StackId stack) {
  const auto* launch = call.as<Launch>();
  api_.store(call.api, std::memory_order_release);
  stack_.store(stack, std::memory_order_release);
  stream_.store(call.stream, std::memory_order_release);
  kernel_.store(launch != nullptr ? launch->kernel : KernelId{}, std::memory_order_release);
  entered_.store(call.entered, std::memory_order_release);
}

std::optional<OpenCall> OpenCalls::Slot::read() const {
  const OpenCall call{thread_, system_thread_, entered_, api_, stack_, stream_, kernel_};
  return call.entered && call.entered == entered_.load() ? std::optional(call) : std::nullopt;
}

std::shared_ptr<OpenCalls::Slot> OpenCalls::add(ThreadId thread) {
  auto slot = std::make_shared<Slot>(thread, static_cast<uint32_t>(syscall(SYS_gettid)));
  const std::scoped_lock lock(mutex_);
  std::erase_if(slots_, [](const std::weak_ptr<Slot>& listed) { return listed.expired(); });
  slots_.push_back(slot);
  return slot;
}

std::vector<OpenCall> OpenCalls::read() {
  const std::scoped_lock lock(mutex_);
  std::vector<OpenCall> calls;
  for (const std::weak_ptr<Slot>& listed : slots_) {
    const std::shared_ptr<Slot> slot = listed.lock();
    if (const auto call = slot ? slot->read() : std::nullopt) calls.push_back(*call);
  }
  return calls;
}

}  // namespace culprit
