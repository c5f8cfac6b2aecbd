#pragma once

#include "replay/probe/device_buffer.h"
#include "replay/probe/warps.h"

namespace culprit {

// The host's side of meeting.h.
class Marshal : public Warps {
 public:
  void survey_next_launch() override;
  Survey surveyed() override;
  void hold_in_next_launch(const Conflict& conflict, probe::Lead lead) override;
  std::vector<bool> meetings() override;

  // What has been asked for the launch that is about to be queued, if anything.
  std::optional<probe::Meeting> begin_launch(CUstream stream);

 private:
  probe::MeetingLog& log();

  std::optional<DeviceBuffer> tables_;
  std::optional<DeviceBuffer> log_;
  std::optional<probe::Meeting> next_;
  uint32_t held_ = 0;
};

}  // namespace culprit
