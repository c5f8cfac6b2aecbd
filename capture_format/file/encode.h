#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "base/recent.h"
#include "capture_format/definitions.h"
#include "capture_format/operation.h"
#include "capture_format/status.h"

namespace culprit {

// Turns entries into messages, reusing its buffers. Each result is valid until the next call.
class Encoder {
 public:
  Encoder();
  Encoder(Encoder&&) noexcept;
  ~Encoder();

  Bytes operation(const Operation& operation, uint64_t serial);
  Bytes live_object(const Operation& creation);
  Bytes definition(const Definition& definition);
  Bytes status(const Process& process, const Status& status);

 private:
  class LaunchForm;

  LaunchForm& form_for(uint64_t shape, const Operation& operation, const Launch& launch);
  template <class Fill>
  [[gnu::noinline]] Bytes encode(const Fill& fill);

  // Cap'n Proto wants its first segment zeroed, and leaves it so.
  std::vector<uint64_t> first_segment_ = std::vector<uint64_t>(1024);
  std::vector<std::byte> message_;
  // By shape. Laying a message out costs more than all else in recording a launch.
  std::unordered_map<uint64_t, std::unique_ptr<LaunchForm>> launch_forms_;
  uint64_t forms_version_ = 0;
  Recent<uint64_t, LaunchForm*, 31> recent_forms_;
};

}  // namespace culprit
