#pragma once

#include <algorithm>
#include <deque>

#include "capture_format/file/outline.h"

namespace culprit {

// A vector would need twice the memory each time that it grew.
using Outlines = std::deque<Outline>;

// The operations of the ring, or of the rest of the file.
struct StoredPart {
  Outlines operations;
  SegmentId earliest = reclaimed;
  SegmentId start{1};

  bool lost_its_start() const { return earliest != reclaimed && earliest > start; }
};

// The reader's mark, in place of a serial, for the operations of the snapshot that the trace starts from.
constexpr uint64_t serial_in_snapshot = UINT64_MAX;

struct StoredParts {
  explicit StoredParts(const FileHeader& header)
      : snapshot(header.start_segment()), full{.start = std::max(snapshot, SegmentId{1})} {}

  // For every record, whatever it holds.
  void note(const Record& record) {
    StoredPart& part = record.in_ring ? flight : full;
    if (record.segment != shared_table) part.earliest = std::min(part.earliest, record.segment);
  }

  Outline& add(const Record& record, const StoredOperation& stored) {
    Outline& added = (record.in_ring ? flight : full).operations.emplace_back(outline_of(record, stored));
    if (added.serial == 0 && !record.in_ring && snapshot && record.segment == snapshot)
      added.serial = serial_in_snapshot;
    return added;
  }

  SegmentId snapshot;
  StoredPart full;
  StoredPart flight;
};

struct Assembly {
  Outlines operations;
  // Those that the file does not hold.
  std::vector<Operation> gaps;
};

// Keeps each operation once, in the order of issue, with a gap wherever some are missing.
Assembly assemble(StoredParts parts, const FileSummary& summary);

}  // namespace culprit
