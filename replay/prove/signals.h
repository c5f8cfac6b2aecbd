#pragma once

#include "replay/model/footprints.h"

namespace culprit {

// Work that writes pinned memory. A host that polls that memory orders what it issues next after the work,
// and no CUDA call shows it.
struct Signal {
  OpId operation;
  // It is written as only a flag is: by cuStreamWriteValue, or by a kernel with a system-wide fence. Anything
  // else may as well be a result that the host reads after a later synchronisation.
  bool is_flag = false;
};

class Signals {
 public:
  // Without footprints, any kernel that is given a pinned pointer may write there.
  Signals(const Model& model, const Footprints* footprints);

  bool empty() const { return signals_.empty(); }
  // One that follows `first`, or is it, and was issued before `second`; a flag, if there is one.
  Signal between(OpId first, OpId second) const;

 private:
  const Model& model_;
  // In the order of issue.
  std::vector<Signal> signals_;
};

}  // namespace culprit
