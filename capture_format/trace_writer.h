#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_set>

#include "capture_format/chunk_file.h"
#include "capture_format/encode.h"

namespace culprit {

struct WriterLimits {
  uint64_t file_size = 0;
  uint64_t segment_size = uint64_t{256} << 20;
};

// Writes a trace from any number of threads. Once the file has stopped, every write does nothing.
class TraceWriter {
  struct Segment;

 public:
  // Takes an empty file, and holds a lock on it for as long as it may write. Throws std::system_error.
  TraceWriter(Descriptor file, TraceId id, WriterLimits limits);

  void define(const Definition& definition);
  void define_code(CodeId id, Bytes cubin);

  bool segment_is_full() const;
  // `live` holds the operations that created the objects now alive.
  void open_segment(std::span<const Operation* const> live);

  void stop(StopReason reason) { file_.stop(reason); }
  StopReason stopped() const { return file_.stopped(); }

  // One thread's way into the trace.
  class Appender {
   public:
    explicit Appender(TraceWriter& writer) : writer_(writer), chunks_(writer.file_) {}

    // Saves bulk bytes for the next operation, which will go into the same segment, and gives their name.
    Hash save(Bytes bytes);
    void append(const Operation& operation);

   private:
    void choose_segment();

    TraceWriter& writer_;
    std::shared_ptr<Segment> segment_;
    bool segment_chosen_ = false;
    ChunkAppender chunks_;
    Encoder encoder_;
  };

 private:
  struct Segment {
    SegmentId id;
    std::mutex mutex;
    std::unordered_set<Hash> blobs;
  };

  ChunkFile file_;
  uint64_t segment_size_;
  std::atomic<uint64_t> last_serial_ = 0;
  std::atomic<SegmentId> current_id_;
  std::atomic<uint64_t> current_begin_ = 0;

  // Guards all below.
  std::mutex mutex_;
  std::shared_ptr<Segment> current_;
  std::unordered_set<Hash> cubins_;
  ChunkAppender chunks_;
  Encoder encoder_;
};

}  // namespace culprit
