#pragma once

#include "capture_format/instructions.h"
#include "replay/model/footprints.h"

namespace culprit {

// The volatile and atomic loads and stores of each launched kernel, which PTX calls strong. The patches are
// not told which those are. Any in a function that the kernel calls count as plain.
class StrongInstructions {
 public:
  explicit StrongInstructions(const Model& model);

  // False only if the kernel's code is known, and has none.
  bool may_have_any(KernelId kernel) const;
  // As probe::StrongAccesses holds them.
  std::vector<uint64_t> table_of(KernelId kernel, uint64_t first_pc) const;

 private:
  std::map<KernelId, std::vector<StrongAccess>> by_kernel_;
};

// From what the patches mark when they measure plain accesses: the bytes that count as touched plainly. A
// load with the GPU's scope looks like __ldcg, and so is plain unless its thread repeats it.
std::vector<Access> without_polling(std::span<const Access> marked);

}  // namespace culprit
