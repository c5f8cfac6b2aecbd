#pragma once

#include <condition_variable>
#include <mutex>

#include "base/units.h"

namespace culprit {

// Every CUDA call passes through this, so that one of them can have the others wait.
class Gate {
 public:
  void enter() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !closed_; });
    ++inside_;
  }

  void leave() {
    const std::scoped_lock lock(mutex_);
    --inside_;
    if (closed_) changed_.notify_all();
  }

  // For one thread at a time, which is itself inside.
  class Closing {
   public:
    explicit Closing(Gate& gate) : gate_(gate) { set(true); }
    Closing(const Closing&) = delete;
    ~Closing() { set(false); }

    bool wait_until_alone(Deadline deadline) {
      std::unique_lock lock(gate_.mutex_);
      return gate_.changed_.wait_until(lock, deadline, [this] { return gate_.inside_ == 1; });
    }

   private:
    void set(bool closed) {
      const std::scoped_lock lock(gate_.mutex_);
      gate_.closed_ = closed;
      gate_.changed_.notify_all();
    }

    Gate& gate_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t inside_ = 0;
  bool closed_ = false;
};

}  // namespace culprit
