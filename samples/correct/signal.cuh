// Orders two host threads in a way that CUDA cannot see.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>

namespace sample {

class Signal {
 public:
  void send() {
    const std::lock_guard lock(mutex_);
    sent_ = true;
    changed_.notify_all();
  }

  // Gives up, so that a deadlock fails a test and does not hold the GPU.
  void wait() {
    std::unique_lock lock(mutex_);
    if (changed_.wait_for(lock, std::chrono::seconds(20), [this] { return sent_; })) return;
    std::fputs("a signal never came\n", stderr);
    std::_Exit(EXIT_FAILURE);
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool sent_ = false;
};

}  // namespace sample
