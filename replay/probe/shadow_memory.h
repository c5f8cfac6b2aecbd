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

  // Marks as written the bytes of a recorded range that differ from `before`, in aligned units of this size.
  void compare(Range recorded, CUdeviceptr before, uint32_t unit, CUstream stream) const;
  // Where a recorded address is in this process.
  CUdeviceptr locate(Address recorded) const;

  struct Harvest {
    // Nothing if the accesses are too many or too scattered to keep.
    std::optional<std::vector<Access>> accesses;
    uint32_t observed = 0;
    uint64_t edges = 0;
    // They are not kept only because earlier launches took the room.
    bool is_crowded_out = false;
  };
  // The edges of one launch that are kept. There is room for twice as many between two collections.
  static constexpr uint64_t most_edges = uint64_t{1} << 20;
  static constexpr size_t most_uncollected = 1024;
  // Queues the harvest of the latest launch, and clears the shadow for the next.
  void harvest(CUstream stream);
  // Gives the harvests that have ended since the last call. The GPU must be idle, or have faulted.
  std::vector<Harvest> collect();
  // What the launches since the last call touched outside every range, each with its launch's salt.
  std::vector<std::pair<uint32_t, Access>> take_foreign_accesses();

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
      results_;
  size_t uncollected_ = 0;
  CUfunction harvest_ = nullptr;
  CUfunction clear_ = nullptr;
  CUfunction compare_ = nullptr;
};

}  // namespace culprit
