#pragma once

#include "capture_format/file/decode.h"
#include "capture_format/file/records.h"

namespace culprit {

// The operations of the ring, or of the rest of the file.
struct StoredPart {
  std::vector<StoredOperation> operations;
  SegmentId earliest = reclaimed;
  SegmentId start{1};

  // The reader's mark, in place of a serial, for the operations of the snapshot that the trace starts from.
  static constexpr uint64_t in_snapshot = UINT64_MAX;

  bool lost_its_start() const { return earliest != reclaimed && earliest > start; }
};

// Keeps each operation once, in the order of issue, with a gap wherever some are missing.
std::vector<Operation> assemble(StoredPart full, StoredPart flight, const FileSummary& summary);

}  // namespace culprit
