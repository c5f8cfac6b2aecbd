#include "interpose/alarm/health.h"

#include <future>
#include <thread>

#include "diagnose/describe.h"

namespace culprit {
namespace {

constexpr std::chrono::seconds time_to_answer{3};

}  // namespace

void HealthWatch::add(const Context& context) {
  const std::string uuid = uuid_text(context.gpu);
  std::unique_lock lock(mutex_);
  if (!monitors_.contains(uuid)) {
    // Loading NVML takes the loader's lock.
    lock.unlock();
    auto monitor = std::make_unique<HealthMonitor>(uuid);
    lock.lock();
    monitors_.try_emplace(uuid, std::move(monitor));
  }
  contexts_.emplace(monitors_.at(uuid).get(), context.id);
}

std::vector<Health> HealthWatch::read() {
  const std::scoped_lock lock(mutex_);
  std::map<const HealthMonitor*, std::shared_future<Health>> answers;
  for (const auto& [uuid, monitor] : monitors_) {
    std::packaged_task ask([asked = monitor.get()] { return asked->read(); });
    answers[monitor.get()] = ask.get_future();
    std::thread(std::move(ask)).detach();
  }
  const auto deadline = std::chrono::steady_clock::now() + time_to_answer;
  std::vector<Health> all;
  for (const auto [monitor, context] : contexts_) {
    const bool answered = answers[monitor].wait_until(deadline) == std::future_status::ready;
    all.emplace_back(answered ? answers[monitor].get() : Health{.unavailable = "NVML did not answer"})
        .context = context;
  }
  return all;
}

std::vector<Health> HealthWatch::unread(const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  std::vector<Health> all;
  for (const auto [monitor, context] : contexts_) all.push_back({context, reason});
  return all;
}

}  // namespace culprit
