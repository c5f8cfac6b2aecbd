#pragma once

#include <filesystem>

#include "replay/model/footprints.h"
#include "replay/probe/device_buffer.h"
#include "replay/probe/probe_state.h"

namespace culprit {

// Memory of this process, and the address that the trace knows it by.
struct WatchedRange {
  Range actual;
  Address recorded;
};

// The host's side of probe_state.h. Everything is queued in the stream that it is given.
class ShadowMemory {
 public:
  // With no ranges it can still hold the state for jitter.
  ShadowMemory(std::vector<WatchedRange> ranges, const std::filesystem::path& kernels);

  // For the patches.
  CUdeviceptr state() const { return state_.address(); }

  void begin_launch(const probe::LaunchState& launch, CUstream stream);

  // Marks as written the bytes of a recorded range that differ from `before`.
  void compare(Range recorded, CUdeviceptr before, CUstream stream) const;
  // Where a recorded address is in this process.
  CUdeviceptr locate(Address recorded) const;

  struct Harvest {
    // Nothing if the accesses are too many or too scattered to keep.
    std::optional<std::vector<Access>> accesses;
    uint32_t observed = 0;
  };
  // Waits for the launch, and clears the shadow for the next.
  Harvest harvest(CUstream stream);

  // Of the latest launch. It can be read after a fault.
  std::vector<Access> foreign_accesses() const;

 private:
  struct Place {
    WatchedRange range;
    uint64_t shadow_byte = 0;
  };

  static std::vector<Place> lay_out(std::vector<WatchedRange> ranges);
  uint32_t slots() const;
  uint64_t blocks() const { return uint64_t{slots()} * probe::slot_blocks + 1; }
  const Place& place_of(Address recorded) const;
  std::vector<Access> decode(std::span<probe::Edge> edges) const;

  // By address in this process, and so by place in the shadow.
  std::vector<Place> places_;
  std::map<Address, size_t> by_recorded_;
  DeviceBuffer state_, shadowed_, slot_pages_, shadow_, is_dirty_, dirty_list_, writers_, edges_, foreign_,
      read_back_;
  CUfunction harvest_ = nullptr;
  CUfunction clear_ = nullptr;
  CUfunction compare_ = nullptr;
};

}  // namespace culprit
