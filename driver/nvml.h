#pragma once

#include "capture_format/definitions.h"

struct nvmlDevice_st;
struct nvmlEventSet_st;

namespace culprit {

// One GPU's health, from NVML, which is loaded at run time.
class HealthMonitor {
 public:
  // NVML keeps no past Xids, so it watches for them from now on. It never throws: `read` says what is
  // missing.
  explicit HealthMonitor(const std::string& uuid);
  HealthMonitor(const HealthMonitor&) = delete;

  // Waits a moment for an Xid that may be on its way.
  Health read() const;

 private:
  template <class Function, class... Arguments>
  int call(const char* name, Arguments... arguments) const;
  void read_retirements(Health& health) const;

  void* library_ = nullptr;
  std::string unavailable_;
  nvmlDevice_st* device_ = nullptr;
  nvmlEventSet_st* events_ = nullptr;
};

}  // namespace culprit
