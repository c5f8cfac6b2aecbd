#include "capture_format/records.h"

#include <algorithm>
#include <cstring>

#include "capture_format/error.h"

namespace culprit {
namespace {

[[noreturn]] void corrupt(uint64_t offset, std::string_view what) {
  throw BadInput(std::format("it is corrupt: {} at byte {}", what, offset));
}

template <class Header>
Header read_at(Bytes file, uint64_t offset) {
  Header header;
  std::memcpy(&header, file.data() + offset, sizeof header);
  return header;
}

FileHeader read_file_header(Bytes file) {
  const size_t compared = std::min(file.size(), file_magic.size());
  if (std::memcmp(file.data(), file_magic.data(), compared) != 0) throw BadInput("it is not a culprit trace");
  if (file.size() < sizeof(FileHeader)) throw BadInput("it is truncated inside its header");
  const auto header = read_at<FileHeader>(file, 0);
  if (header.version > format_version) {
    throw BadInput(std::format("it has format version {} and this culprit reads up to {}; upgrade culprit",
                               header.version, format_version));
  }
  if (header.version == 0 || !header.end.intact(header.owner()) ||
      header.stopped > StopReason::recorder_failed) {
    corrupt(0, "a damaged header");
  }
  return header;
}

void scan_chunk(Bytes file, uint64_t begin, const ChunkHeader& chunk,
                const std::function<void(const Record&)>& visit) {
  const uint64_t end = begin + chunk.committed.size();
  for (uint64_t offset = begin; offset < end && offset + sizeof(RecordHeader) <= file.size();) {
    const auto record = read_at<RecordHeader>(file, offset);
    if (record.kind < RecordKind::message || record.kind > RecordKind::packed_blob || record.size > end ||
        offset + record_footprint(record.size) > end) {
      corrupt(offset, "a damaged record");
    }
    if (offset + sizeof record + record.size > file.size()) return;
    const Bytes payload = file.subspan(offset + sizeof record, record.size);
    if (hash_of(payload) != record.checksum) corrupt(offset, "a wrong checksum");
    visit({chunk.segment, record.kind, record.checksum, payload});
    offset += record_footprint(record.size);
  }
}

}  // namespace

FileSummary scan_records(Bytes file, const std::function<void(const Record&)>& visit) {
  const FileHeader header = read_file_header(file);
  const uint64_t end = header.end.size();
  for (uint64_t offset = sizeof header; offset + sizeof(ChunkHeader) <= std::min(end, file.size());) {
    const auto chunk = read_at<ChunkHeader>(file, offset);
    if (!chunk.committed.intact(chunk.owner()) || chunk.capacity % 8 != 0 || chunk.capacity > end - offset ||
        sizeof chunk + chunk.committed.size() > chunk.capacity) {
      corrupt(offset, "a damaged chunk");
    }
    if (chunk.segment != reclaimed) scan_chunk(file, offset + sizeof chunk, chunk, visit);
    offset += chunk.capacity;
  }
  return {header, file.size() < end};
}

}  // namespace culprit
