#pragma once

#include <cstdint>

namespace culprit {

// A call of NVTX's memory API, for one region or one heap. The shim gives out the handles, and the recorder
// keeps track of the regions.
struct RegionCall {
  enum class Action { add, resize, remove, empty_heap };
  // Set in the handle of a heap whose regions describe data that is already there, and so are no blocks.
  static constexpr uintptr_t layout_heap = 1;

  Action action{};
  // For `add` and `empty_heap`.
  uintptr_t heap = 0;
  // Zero where the program names the region by its address.
  uintptr_t region = 0;
  const void* address = nullptr;
  uint64_t size = 0;
};

}  // namespace culprit
