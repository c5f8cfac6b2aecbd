#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "base/mapped_file.h"
#include "capture_format/file/free_space.h"

namespace culprit {

// A trace file that grows by chunks. Disk space is allocated before it is written through the mapping, so a
// full disk stops the trace instead of raising SIGBUS in the recorded program.
class ChunkFile {
 public:
  // Takes an empty file. Throws std::system_error.
  ChunkFile(Descriptor file, TraceId id, uint64_t size_limit, uint64_t kept_for_ring = 0);

  // Null once the file has stopped, which it does when it has no room.
  ChunkHeader* add_chunk(SegmentId segment, uint64_t capacity);
  // An empty ring, which may take what the other chunks had to leave. Null if the disk is full.
  ChunkHeader* add_ring(uint64_t capacity);

  // A chunk that one record just fills. Null once the file has stopped.
  ChunkHeader* add_alone(SegmentId segment, RecordKind kind, Bytes payload);

  // Nothing may be writing to what these give back.
  void reclaim(ChunkHeader& chunk);
  void reclaim_segments(SegmentId first, SegmentId end);
  // From now on readers pass over all earlier segments.
  void start_at(SegmentId segment);
  // How much more the chunks may take.
  uint64_t room() const;

  // The first reason stands.
  void stop(StopReason reason);
  StopReason stopped() const;
  uint64_t size() const;
  // Nothing if the program has closed it: the number may be one of its own files' by now.
  std::optional<int> descriptor() const;

 private:
  FileHeader& header() const { return *reinterpret_cast<FileHeader*>(mapping_.get()); }
  ChunkHeader* grow(SegmentId segment, uint64_t capacity);

  Descriptor file_;
  std::pair<dev_t, ino_t> identity_;
  uint64_t size_limit_;
  uint64_t kept_for_ring_;
  Mapping mapping_;
  std::atomic<uint64_t> reusable_bytes_ = 0;
  // Guards the end of the file, and this.
  std::mutex growing_;
  FreeSpace free_;
};

// Appends records to chunks of its own, with no lock. One thread at a time may use it.
class ChunkAppender {
 public:
  explicit ChunkAppender(ChunkFile& file) : file_(file) {}

  // Gives the record's checksum, or nothing if the file has stopped.
  std::optional<Hash> append(SegmentId segment, RecordKind kind, Bytes payload);

 private:
  ChunkFile& file_;
  ChunkHeader* chunk_ = nullptr;
  // Copies, since the chunk of an earlier segment may have been reclaimed.
  SegmentId segment_ = reclaimed;
  uint64_t capacity_ = 0;
  // Starts small for threads that make few calls, and doubles.
  static constexpr uint64_t first_capacity = 2048;
  uint64_t next_capacity_ = first_capacity;
};

}  // namespace culprit
