#include "replay/probe/zero_fill.h"

#include <algorithm>

#include "base/search.h"
#include "capture_format/instructions.h"
#include "replay/model/kernel_code.h"
#include "replay/probe/async_copy.h"

namespace culprit {

ZeroFills::ZeroFills(const Model& model) {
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
  std::ranges::sort(uneven_, {}, [](const Allocation& allocation) { return allocation.range.end(); });
}

const std::vector<uint64_t>* ZeroFills::whole_copies_of(KernelId kernel) const {
  return value_at(whole_copies_, kernel);
}

std::vector<uint64_t> ZeroFills::ends_at(OpId launch) const {
  std::vector<uint64_t> ends;
  for (const Allocation& allocation : uneven_) {
    if (allocation.made_by < launch && (!allocation.freed_by || launch < allocation.freed_by))
      ends.push_back(allocation.range.end().value);
  }
  return ends;
}

}  // namespace culprit
