#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>

#include "capture_format/file/free_space.h"
#include "capture_format/file/kept_file.h"
#include "capture_format/file/writable_mapping.h"

namespace culprit {

// A trace file that grows by chunks. Disk space is allocated before it is written through the mapping, so a
// full disk stops the trace instead of raising SIGBUS in the recorded program.
class ChunkFile {
 public:
  // Takes an empty file. Throws std::system_error.
  ChunkFile(Descriptor file, TraceId id, uint64_t size_limit, uint64_t kept_for_ring = 0,
            uint64_t disk_kept_free = 0, uint64_t most_raise = 0);

  // None once the file has stopped, which it does when it has no room.
  Chunk add_chunk(SegmentId segment, uint64_t capacity);
  // One that this payload just fills.
  Chunk add_chunk_for(SegmentId segment, Bytes payload) {
    return add_chunk(segment, sizeof(ChunkHeader) + record_footprint(payload.size()));
  }
  // An empty ring, which may take what the other chunks had to leave. It is smaller where the disk is low,
  // and there is none if the disk is full.
  Chunk add_ring(uint64_t capacity);

  // Nothing may be writing to what these give back. The first is for a chunk of the shared table.
  void reclaim(const Chunk& chunk);
  void reclaim_segments(SegmentId first, SegmentId end);
  // From now on readers pass over all earlier segments.
  void start_at(SegmentId segment);
  // Lets the file pass its first limit by this much, or by `most_raise` if that is less.
  void raise_limit(uint64_t bytes);
  // How much more the chunks may take.
  uint64_t room() const;

  // The first reason stands.
  void stop(StopReason reason);
  StopReason stopped() const { return is_truncated() ? StopReason::recorder_failed : stopped_.load(); }
  uint64_t size() const { return end_; }
  // Whether it has been refused room, to keep `disk_kept_free`.
  bool disk_is_low() const { return disk_is_low_; }

  // Whether another program has taken bytes from the file, or the disk has lost them.
  bool is_truncated() const { return mapping_.is_truncated(); }
  // Writes an emptied file afresh, if this ring was all that it held. Nothing may be writing to the ring.
  bool restore(const Chunk& ring);

  // A descriptor of the caller's own. Where the file can no longer be opened, it is one of a copy in memory.
  Descriptor open_for_reading();
  bool was_closed();

 private:
  FileHeader& header() const { return *reinterpret_cast<FileHeader*>(mapping_.data()); }
  int descriptor();
  void write_header();
  std::optional<uint64_t> allocate(uint64_t least, uint64_t most);
  Chunk grow(SegmentId segment, uint64_t least, uint64_t most);
  Chunk append_chunk(SegmentId segment, uint64_t capacity);

  // Guards the end of the file, and the next three.
  std::mutex growing_;
  KeptFile file_;
  FreeSpace free_;
  std::multimap<SegmentId, Chunk> reclaimable_;

  TraceId id_;
  uint64_t first_limit_;
  std::atomic<uint64_t> size_limit_;
  uint64_t kept_for_ring_;
  uint64_t disk_kept_free_;
  WritableMapping mapping_;
  std::atomic<uint64_t> end_ = 0;
  std::atomic<uint64_t> reusable_bytes_ = 0;
  std::atomic<StopReason> stopped_ = StopReason::none;
  std::atomic<bool> disk_is_low_ = false;
};

// Commits the one record of a chunk from `add_chunk_for`. Gives its checksum.
Hash commit_alone(Chunk& chunk, RecordKind kind, Bytes payload);

// Appends records to chunks of its own, with no lock. One thread at a time may use it.
class ChunkAppender {
 public:
  explicit ChunkAppender(ChunkFile& file) : file_(file) {}

  // Gives the record's checksum, or nothing if the file has stopped.
  std::optional<Hash> append(SegmentId segment, RecordKind kind, Bytes payload);

 private:
  ChunkFile& file_;
  Chunk chunk_;
  // Starts small for threads that make few calls, and doubles.
  static constexpr uint64_t first_capacity = 2048;
  uint64_t next_capacity_ = first_capacity;
};

}  // namespace culprit
