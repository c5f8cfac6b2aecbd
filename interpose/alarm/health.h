#pragma once

#include <map>
#include <mutex>

#include "driver/nvml.h"

namespace culprit {

// Watches each GPU that the program uses.
class HealthWatch {
 public:
  void add(const Context& context);
  // One for each context. A GPU that has failed may never answer, so this gives up after a few seconds.
  std::vector<Health> read();
  // The same, where NVML must not be asked.
  std::vector<Health> unread(const std::string& reason);

 private:
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<HealthMonitor>> monitors_;
  std::multimap<const HealthMonitor*, ContextId> contexts_;
};

}  // namespace culprit
