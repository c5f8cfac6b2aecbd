#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "interpose/pools/loaded_library.h"
#include "interpose/recorder.h"

namespace culprit {

// Hooks the pools of RMM and CuPy, whenever their libraries are loaded, and those that NVTX describes. A
// process has one, which is never destroyed.
class PoolFinder {
 public:
  PoolFinder(Recorder& recorder, ShimHooks& hooks);

  // For the start of a call by the program. It costs little unless a library has been loaded since.
  void look();

 private:
  void look_at_new_libraries();

  Recorder& recorder_;
  ShimHooks& hooks_;
  std::mutex mutex_;
  std::atomic<uint64_t> loads_seen_ = 0;
  std::set<std::string> seen_;
  // Until it has been hooked.
  std::optional<LoadedLibrary> cupy_;
  std::atomic<bool> cupy_is_waiting_ = false;
  std::atomic<bool> told_of_unknown_nvtx_ = false;
};

}  // namespace culprit
