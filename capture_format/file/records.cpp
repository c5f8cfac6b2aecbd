#include "capture_format/file/records.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <vector>

#include "base/error.h"
#include "capture_format/file/packed_messages.h"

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

// Part of a file, and where in the file it starts.
struct Extent {
  Bytes bytes;
  uint64_t start = 0;

  Extent from(uint64_t offset) const { return {bytes.subspan(offset), start + offset}; }

  // A machine that crashes leaves zeros where it had not yet written: to the end of the file, or in whole
  // sectors. True if either reaches into these bytes.
  bool is_zeroed_in(uint64_t offset, uint64_t size) const {
    constexpr uint64_t sector = 512;
    const auto are_zero = [](Bytes part) {
      return std::ranges::all_of(part, [](std::byte byte) { return byte == std::byte{0}; });
    };
    const uint64_t end = offset + size;
    for (uint64_t at = (start + offset) / sector * sector; at < start + end; at += sector) {
      const uint64_t first = std::max(at, start) - start;
      if (are_zero(bytes.subspan(first, std::min(at + sector - start, bytes.size()) - first))) return true;
    }
    return are_zero(bytes.subspan(end - 1));
  }
};

// Until the ring's tail moves, a recorder only adds to what its header covers.
std::vector<std::byte> steady_copy(Bytes ring) {
  std::vector<std::byte> copy(ring.size());
  for (int attempt = 0; attempt < 100; ++attempt) {
    std::memcpy(copy.data(), ring.data(), sizeof(RingHeader));
    std::atomic_thread_fence(std::memory_order_seq_cst);
    // In rising pieces, so that a chunk's header is no newer than its records.
    for (size_t offset = sizeof(RingHeader); offset + 8 <= ring.size(); offset += 8) {
      const uint64_t word = *reinterpret_cast<const volatile uint64_t*>(ring.data() + offset);
      std::memcpy(&copy[offset], &word, sizeof word);
    }
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (read_at<RingHeader>(ring, 0).tail.word == read_at<RingHeader>(copy, 0).tail.word) return copy;
  }
  throw BadInput("its process overwrites it faster than it can be read; pause or end the process");
}

class Scanner {
 public:
  Scanner(const std::function<void(const Record&)>& visit, const ScanOptions& options)
      : visit_(visit), options_(options) {}

  bool met_zeros() const { return met_zeros_; }

  // Nothing if a crash has zeroed it.
  std::optional<ChunkHeader> chunk_header(Extent extent, uint64_t offset, uint64_t end) {
    const auto chunk = read_at<ChunkHeader>(extent.bytes, offset);
    const bool holds_its_records =
        chunk.committed.intact(chunk.owner()) && sizeof chunk + chunk.committed.size() <= chunk.capacity;
    if (chunk.capacity % 8 == 0 && chunk.capacity >= sizeof chunk && chunk.capacity <= end - offset &&
        (chunk.segment == reclaimed || holds_its_records)) {
      return chunk;
    }
    damaged(extent, offset, sizeof chunk, "a damaged chunk");
    return std::nullopt;
  }

  void chunk(Extent extent, uint64_t at, const ChunkHeader& chunk, bool in_ring) {
    if (chunk.segment == reclaimed || !options_.wants_chunk(chunk.segment, in_ring)) return;
    const Bytes bytes = extent.bytes;
    const uint64_t end = at + sizeof chunk + chunk.committed.size();
    for (uint64_t offset = at + sizeof chunk;
         offset < end && offset + sizeof(RecordHeader) <= bytes.size();) {
      const auto record = read_at<RecordHeader>(bytes, offset);
      if (record.kind < RecordKind::message ||
          record.kind > (in_ring ? RecordKind::message : RecordKind::packed_messages) || record.size > end ||
          offset + record_footprint(record.size) > end) {
        return damaged(extent, offset, sizeof record, "a damaged record");
      }
      if (offset + sizeof record + record.size > bytes.size()) return;
      const bool is_blob = record.kind == RecordKind::blob || record.kind == RecordKind::packed_blob;
      if (!is_blob || options_.wants_blobs) {
        const Bytes payload = bytes.subspan(offset + sizeof record, record.size);
        if (hash_of(payload) != record.checksum)
          return damaged(extent, offset, sizeof record + record.size, "a wrong checksum");
        visit({chunk.segment, record.kind, record.checksum, payload, in_ring});
      }
      offset += record_footprint(record.size);
    }
  }

  // `contents` follow the holder's header, and may be cut short.
  RingHeader ring(Extent contents, const ChunkHeader& holder, std::vector<std::byte>& copy) {
    if (holder.capacity < sizeof holder + sizeof(RingHeader)) corrupt(0, "a damaged ring");
    if (contents.bytes.size() < sizeof(RingHeader)) return {};
    if (options_.ring_may_turn) contents.bytes = copy = steady_copy(contents.bytes);
    const auto header = read_at<RingHeader>(contents.bytes, 0);
    const Extent space = contents.from(sizeof header);
    const uint64_t size = holder.capacity - sizeof holder - sizeof header;
    const auto is_sound = [&](GuardedSize place) {
      return place.intact(holder.owner()) && place.size() < size && place.size() % 8 == 0;
    };
    if (!is_sound(header.tail) || !is_sound(header.head) || header.stopped > StopReason::ring_keeps_fault) {
      damaged(contents, 0, sizeof header, "a damaged ring");
      return {};
    }
    const bool turns = header.tail.size() > header.head.size();
    ring_chunks(space, header.tail.size(), turns ? size : header.head.size());
    if (turns) ring_chunks(space, 0, header.head.size());
    return header;
  }

 private:
  void visit(const Record& record) {
    if (record.kind != RecordKind::packed_messages) return visit_(record);
    MessageRun(record.payload).for_each([&](Bytes message, uint32_t offset) {
      visit_({.segment = record.segment, .payload = message, .run = record.payload, .offset_in_run = offset});
    });
  }

  void ring_chunks(Extent space, uint64_t offset, uint64_t end) {
    while (offset < end && offset + sizeof(ChunkHeader) <= space.bytes.size()) {
      const std::optional<ChunkHeader> header = chunk_header(space, offset, end);
      if (!header) return;
      chunk(space, offset, *header, true);
      offset += header->capacity;
    }
  }

  // Zeros are a loss, like a cut. Any other damage is an error.
  void damaged(Extent extent, uint64_t offset, uint64_t size, std::string_view what) {
    if (!extent.is_zeroed_in(offset, size)) corrupt(extent.start + offset, what);
    met_zeros_ = true;
  }

  bool met_zeros_ = false;
  const std::function<void(const Record&)>& visit_;
  const ScanOptions& options_;
};

}  // namespace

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
      header.stopped > StopReason::snapshot_failed ||
      (header.start.word != 0 && !header.start.intact(header.owner()))) {
    corrupt(0, "a damaged header");
  }
  return header;
}

FileSummary scan_records(Bytes file, const std::function<void(const Record&)>& visit,
                         const ScanOptions& options) {
  FileSummary summary{read_file_header(file)};
  const uint64_t end = summary.header.end.size();
  summary.torn = file.size() < end;
  Scanner scanner(visit, options);
  const SegmentId start = summary.header.start_segment();
  for (uint64_t offset = sizeof(FileHeader); offset + sizeof(ChunkHeader) <= std::min(end, file.size());) {
    const std::optional<ChunkHeader> header = scanner.chunk_header({file}, offset, end);
    if (!header) break;
    const ChunkHeader& chunk = *header;
    // One bit tells the two marks apart, and only a snapshot reclaims a ring.
    if (chunk.segment == reclaimed && !start &&
        chunk.committed.intact(ChunkHeader{holds_ring, chunk.capacity}.owner()))
      corrupt(offset, "a damaged ring");
    if (chunk.segment != holds_ring) {
      if (chunk.segment == shared_table || chunk.segment >= start)
        scanner.chunk({file}, offset, chunk, false);
    } else if (summary.ring) {
      corrupt(offset, "a second ring");
    } else if (!start || summary.header.stopped != StopReason::none) {
      // Any other ring is from before the window opened.
      const Bytes holder = file.subspan(offset, std::min(chunk.capacity, file.size() - offset));
      summary.ring = scanner.ring(Extent{holder, offset}.from(sizeof chunk), chunk, summary.ring_copy);
    }
    offset += chunk.capacity;
  }
  summary.torn |= scanner.met_zeros();
  return summary;
}

}  // namespace culprit
