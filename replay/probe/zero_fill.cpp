#include "replay/probe/zero_fill.h"

#include <algorithm>

#include "base/search.h"
#include "capture_format/instructions.h"
#include "replay/model/kernel_code.h"
#include "replay/probe/async_copy.h"

namespace culprit {

ZeroFills::ZeroFills(const Model& model) : blocks_(model.memory().blocks()) {
  const auto fills = [](const CubinFunction& function) {
    return !async_copies_in(function.code).with_zero_fill.empty();
  };
  for (const auto& [kernel, functions] : code_of_launched_kernels(model)) {
    if (std::ranges::any_of(functions, fills))
      whole_copies_[kernel] = async_copies_in(functions.front().code).whole;
  }
  // Registered memory lies elsewhere in a replay, and the bytes after it are never taken for unallocated.
  std::ranges::copy_if(model.allocations(), std::back_inserter(uneven_), [](const Allocation& allocation) {
    return allocation.kind != MemoryKind::registered &&
           allocation.range.end().value % probe::largest_async_copy != 0;
  });
}

const std::vector<uint64_t>* ZeroFills::whole_copies_of(KernelId kernel) const {
  return value_at(whole_copies_, kernel);
}

std::vector<uint64_t> ZeroFills::ends_at(const Operation& launch) const {
  std::vector<uint64_t> ends;
  for (const Allocation& allocation : uneven_) {
    if (allocation.is_live_before(launch.id)) ends.push_back(allocation.range.end().value);
  }
  const Tenants::View blocks = blocks_.before(launch.captured_before ? launch.captured_before : launch.id);
  for (const Address pointer : argument_words(*launch.as<Launch>())) {
    const Allocation* block = blocks.live_at(pointer);
    if (block != nullptr && block->range.end().value % probe::largest_async_copy != 0)
      ends.push_back(block->range.end().value);
  }
  std::ranges::sort(ends);
  return ends;
}

}  // namespace culprit
