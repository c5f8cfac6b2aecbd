#pragma once

#include <functional>

#include "capture_format/layout.h"

namespace culprit {

struct Record {
  SegmentId segment;
  RecordKind kind = RecordKind::message;
  Hash checksum;
  Bytes payload;
};

struct FileSummary {
  FileHeader header;
  // The file is shorter than its header says.
  bool torn = false;
};

// Visits every whole record, with its checksum verified. Throws BadInput for a foreign, newer or corrupt
// file.
FileSummary scan_records(Bytes file, const std::function<void(const Record&)>& visit);

}  // namespace culprit
