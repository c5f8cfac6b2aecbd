#pragma once

// The file around the messages. All integers are little-endian.
//
//   file   = FileHeader chunk*
//   chunk  = ChunkHeader record* unused space       one writer, one segment
//          | ChunkHeader RingHeader chunk*           the ring, of which there is at most one
//   record = RecordHeader payload padding to 8
//
// A record exists once its chunk's `committed` covers it, and a chunk once the file's `end` or the ring's
// `head` does. Each is one atomic store, so the file is whole at every instant and needs no closing.

#include <array>

#include "base/hash.h"
#include "capture_format/ids.h"

namespace culprit {

// Starts with a high byte and holds a line ending, so that a transfer as text is noticed.
constexpr std::array<char, 12> file_magic{'\x89', 'c', 'u',  'l',  'p',    'r',
                                          'i',    't', '\r', '\n', '\x1a', '\n'};
constexpr uint32_t format_version = 3;

// Why a trace ends before its process did.
enum class StopReason : uint32_t {
  none,
  size_limit,
  disk_full,
  recorder_failed,
  ring_keeps_fault,
  window_ended,
  snapshot_failed
};

// Whether a ring takes over from a full recording that stopped for this reason.
constexpr bool goes_on_in_ring(StopReason reason) {
  return reason == StopReason::size_limit || reason >= StopReason::window_ended;
}

// A changing size under 2^44, with check bits over it and the header that it belongs to.
struct GuardedSize {
  static constexpr uint64_t mask = (uint64_t{1} << 44) - 1;
  uint64_t word = 0;

  static GuardedSize of(uint64_t size, uint64_t owner) { return {size | (seeded_draw(owner, size) & ~mask)}; }
  uint64_t size() const { return word & mask; }
  bool intact(uint64_t owner) const { return of(size(), owner).word == word; }
};

struct FileHeader {
  std::array<char, 12> magic = file_magic;
  uint32_t version = format_version;
  TraceId id;
  GuardedSize end;
  StopReason stopped = StopReason::none;
  uint32_t padding = 0;
  // The segment that opens with the snapshot from which the trace starts; earlier ones mean nothing. All
  // zero if it starts with its process.
  GuardedSize start;
  std::array<uint32_t, 4> reserved{};

  uint64_t owner() const { return id.value; }
  SegmentId start_segment() const { return SegmentId{start.size()}; }
};
static_assert(sizeof(FileHeader) == 64);

// Holds code, stacks, names and the pages of snapshots, for every segment.
constexpr SegmentId shared_table{0};
// Marks a chunk whose segment was reclaimed. Its contents and its `committed` mean nothing.
constexpr SegmentId reclaimed{UINT64_MAX};
// Marks the chunk that holds the ring.
constexpr SegmentId holds_ring{UINT64_MAX - 1};

struct ChunkHeader {
  SegmentId segment;
  // With this header; a multiple of 8.
  uint64_t capacity = 0;
  // Bytes of whole records after this header.
  GuardedSize committed;

  uint64_t owner() const { return seeded_draw(segment.value, capacity); }
};
static_assert(sizeof(ChunkHeader) == 24);

// The ring's chunks run from `tail` to `head`, round its end. Its segments are numbered from 1 by themselves.
// They hold no blobs, and repeat each definition that they use unless the shared table has it.
struct RingHeader {
  // Offsets from the end of this header, owned like the chunk around it. They are equal in an empty ring.
  GuardedSize tail;
  GuardedSize head;
  StopReason stopped = StopReason::none;
  uint32_t reserved = 0;
};
static_assert(sizeof(RingHeader) == 24);

enum class RecordKind : uint64_t {
  // An Entry of trace.capnp, with its segment table.
  message = 1,
  // Bulk bytes, named by the record's checksum.
  blob = 2,
  // A PackedBlobHeader, then one zstd frame.
  packed_blob = 3,
  // One zstd frame of messages in a row, each as its size in 8 bytes, itself, and padding to 8.
  packed_messages = 4,
};

struct RecordHeader {
  RecordKind kind = RecordKind::message;
  uint64_t size = 0;
  // Of the payload.
  Hash checksum;
};
static_assert(sizeof(RecordHeader) == 32);

struct PackedBlobHeader {
  Hash name;
  uint64_t size = 0;
};

constexpr uint64_t record_footprint(uint64_t payload_size) {
  return sizeof(RecordHeader) + (payload_size + 7) / 8 * 8;
}

}  // namespace culprit
