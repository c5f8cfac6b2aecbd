#pragma once

#include <algorithm>

#include "capture_format/file/decode.h"
#include "capture_format/file/records.h"

namespace culprit {

// As little of an operation as decides its number.
struct Outline {
  Tick issued;
  Tick returned;
  // For a graph launch that succeeded.
  GraphId graph;
  // Not zero for a gap in no stream, and the same for those with one reason.
  uint32_t remark = 0;
};
Outline outline_of(const Operation& operation);

struct StoredOutline {
  Outline operation;
  uint64_t serial = 0;
};

// The operations of the ring, or of the rest of the file.
template <class Stored>
struct StoredPart {
  std::vector<Stored> operations;
  SegmentId earliest = reclaimed;
  SegmentId start{1};

  bool lost_its_start() const { return earliest != reclaimed && earliest > start; }
};

// The reader's mark, in place of a serial, for the operations of the snapshot that the trace starts from.
constexpr uint64_t serial_in_snapshot = UINT64_MAX;

template <class Stored>
struct StoredParts {
  explicit StoredParts(const FileHeader& header)
      : snapshot(header.start_segment()), full{.start = std::max(snapshot, SegmentId{1})} {}

  // For every record, whatever it holds.
  void note(const Record& record) {
    StoredPart<Stored>& part = record.in_ring ? flight : full;
    if (record.segment != shared_table) part.earliest = std::min(part.earliest, record.segment);
  }

  void add(const Record& record, Stored operation) {
    if (operation.serial == 0 && !record.in_ring && snapshot && record.segment == snapshot)
      operation.serial = serial_in_snapshot;
    (record.in_ring ? flight : full).operations.push_back(std::move(operation));
  }

  SegmentId snapshot;
  StoredPart<Stored> full;
  StoredPart<Stored> flight;
};

// Keeps each operation once, in the order of issue, with a gap wherever some are missing.
std::vector<Operation> assemble(StoredParts<StoredOperation> parts, const FileSummary& summary);
std::vector<Outline> assemble(StoredParts<StoredOutline> parts, const FileSummary& summary);

}  // namespace culprit
