#pragma once

#include <map>
#include <vector>

#include "replay/model/model.h"

namespace culprit {

// The host's part of async_copy.h: which kernels copy with zero fill, and where such a copy has to stop.
class ZeroFills {
 public:
  explicit ZeroFills(const Model& model);

  // The offsets of the kernel's copies that never fill. Null if none of its copies does.
  const std::vector<uint64_t>* whole_copies_of(KernelId kernel) const;
  // Sorted.
  std::vector<uint64_t> ends_at(const Operation& launch) const;

 private:
  const Tenants& blocks_;
  std::map<KernelId, std::vector<uint64_t>> whole_copies_;
  // Those whose last copy would be a partial one.
  std::vector<Allocation> uneven_;
};

}  // namespace culprit
