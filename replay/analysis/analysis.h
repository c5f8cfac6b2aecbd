#pragma once

#include "replay/analysis/data_flow.h"
#include "replay/analysis/suspects.h"

namespace culprit {

// What footprints and the ordering graph say together. It needs no GPU.
struct Analysis {
  std::vector<SuspectGroup> suspects;
  // One for each of the model's readbacks.
  std::vector<Taint> readbacks;

  // The later operations of the conflicts that only a first query orders.
  std::vector<OpId> ordered_by_luck;

  // The first kernel that read pinned memory which only the host had written. Those bytes were not recorded.
  OpId first_unrecorded_read;
  // From this operation on, the measured run may have left the program's path: a readback had differed, so
  // that recorded sizes and offsets may no longer fit, or input was missing. None if it never did.
  OpId unreliable_from;
  // The same, leaving out the readbacks that are unstable, or that atomics or unwritten bytes account for.
  OpId unexplained_from;
  std::set<OpId> varying_launches;

  // Whether the operation surely did in the measured run what it did in the program. Once a result has come
  // out differently, that holds only for an operation into which nothing flows that varies.
  bool is_on_path(OpId operation) const;
};

// `unstable` marks the readbacks that are known to vary between runs, if that has been tried.
Analysis analyze(const Model& model, const Footprints& footprints, const std::vector<bool>& unstable = {});

}  // namespace culprit
