#pragma once

#include "driver/driver.h"
#include "replay/model/model.h"

namespace culprit {

// This process has something else at the recorded addresses. Another may not.
struct AddressesTaken : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Call it before cuInit. There compute-sanitizer reserves twice the GPU's memory, in the first gap that is
// large enough, which is just where stream-ordered pools lie. Holding those addresses would make the driver
// refuse them later too, so this maps one page behind each, and the gap is then too small.
void fence_off_pools(const Model& model);

// Device and pinned memory at the recorded addresses, because pointers hide in structs and tables.
class AddressSpace {
 public:
  // Reserves the addresses. Call it straight after cuInit, before a context takes any of them.
  AddressSpace(const Model& model, CUdevice device);

  // Every page that the trace uses, joined where they touch.
  std::vector<Range> pages() const { return merged(gpu_page_size); }

  std::vector<Range> live_on_device() const;

  // Maps every page as it was first used, and fills it. The GPU must be idle.
  void reset(uint8_t fill);

  // These wait for the GPU before they take a page away.
  void allocate(const Alloc& alloc);
  // Freed memory keeps its contents. With `unmap_unused`, a page on which nothing is live faults when
  // touched.
  void release(Address allocation, bool unmap_unused);

 private:
  enum class Location { device, host };

  struct Backing {
    CUmemGenericAllocationHandle handle = 0;
    bool filled = false;
  };

  // A run of pages that every allocation covers wholly or not at all.
  struct Extent {
    Range range;
    Location first_use{};
    std::optional<Location> mapped;
    // By Location. The driver gives a freed address to either kind of memory.
    std::array<Backing, 2> backings;
    size_t live_allocations = 0;
  };

  static Location location_of(MemoryKind kind);
  std::vector<Range> merged(uint64_t unit) const;
  void reserve() const;
  void keep_margins_empty() const;
  std::span<Extent> extents_of(Range range);
  void map(Extent& extent, Location location);
  static void unmap(Extent& extent);

  CUdevice device_;
  // Sorted and disjoint.
  std::vector<Extent> extents_;
  std::unordered_map<Address, Alloc> live_;
  uint8_t fill_ = 0;
};

}  // namespace culprit
