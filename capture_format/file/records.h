#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "capture_format/file/layout.h"

namespace culprit {

struct Record {
  SegmentId segment;
  RecordKind kind = RecordKind::message;
  Hash checksum;
  Bytes payload;
  bool in_ring = false;
  // For a message that was packed with others, their record's payload. Such a message has no checksum of its
  // own, and its bytes last only for the visit.
  Bytes run;
  uint32_t offset_in_run = 0;
};

struct FileSummary {
  FileHeader header;
  // The file is shorter than its header says, or a crash has zeroed a part of it.
  bool torn = false;
  std::optional<RingHeader> ring;
  // Where the ring may turn, its records lie in here.
  std::vector<std::byte> ring_copy;
};

struct ScanOptions {
  std::function<bool(SegmentId segment, bool in_ring)> wants_chunk = [](SegmentId, bool) { return true; };
  bool wants_blobs = true;
  // A recorder may be reclaiming the ring, so it is read from a copy.
  bool ring_may_turn = false;
};

// Throws BadInput for a foreign, newer or corrupt file.
FileHeader read_file_header(Bytes file);

// Visits every whole record, with its checksum verified, and each packed message as a record of its own.
// Throws BadInput for a foreign, newer or corrupt file.
FileSummary scan_records(Bytes file, const std::function<void(const Record&)>& visit,
                         const ScanOptions& options = {});

}  // namespace culprit
