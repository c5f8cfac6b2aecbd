#pragma once

#include "replay/engine/experiments/lab.h"
#include "replay/probe/shadow_memory.h"

namespace culprit {

class GpuLab : public Lab {
 public:
  // `memory` is all that stands for the program's. `kernels` is output_words.fatbin.
  GpuLab(std::vector<WatchedRange> memory, const std::filesystem::path& kernels, CUstream stream);

  std::vector<std::byte> read(Range range) override;
  void write(Address address, Bytes bytes) override;
  bool watch(std::span<const Range> ranges) override;
  void step(probe::OutputStep step) override;
  Comparison comparison() override;
  bool wait(std::chrono::nanoseconds limit) override;

 private:
  std::vector<WatchedRange> parts_of(Range recorded) const;
  void finish() const;

  // By recorded address.
  std::vector<WatchedRange> memory_;
  CUstream stream_;
  CUfunction kernel_ = nullptr;
  // Each chunk's recorded range.
  std::vector<Range> watched_;
  uint64_t words_ = 0;
  std::optional<DeviceBuffer> chunks_;
  std::optional<DeviceBuffer> saved_;
};

}  // namespace culprit
