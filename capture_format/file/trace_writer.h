#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_set>

#include "base/enum_names.h"
#include "capture_format/file/flight_log.h"
#include "capture_format/file/page_store.h"

namespace culprit {

constexpr uint64_t default_ring_size = uint64_t{64} << 20;

enum class Mode {
  // All that a replay needs, until the file is nearly at its limit; then flight.
  full,
  // Only the latest operations, with no buffer contents and no code.
  flight,
};
constexpr auto names_of(Mode) { return names("full", "flight"); }

struct WriterLimits {
  uint64_t file_size = 0;
  Mode mode = Mode::full;
  uint64_t segment_size = uint64_t{256} << 20;
  // Keeps the report of a fault quick, which reads the last two segments.
  uint64_t segment_operations = uint64_t{1} << 17;
  // Until the first snapshot, a full recording saves only code, and keeps its operations in a small ring.
  bool awaits_snapshot = false;
  // The file stops growing where the disk would have less than this free.
  uint64_t disk_kept_free = 0;
  // A model's weights must fit, however large. So saved bytes may pass `file_size` by as much as the device
  // memory in use, up to this.
  uint64_t room_for_uploads = 0;
};

TraceId new_trace_id();

// Writes a trace from any number of threads. Once it has stopped, every write does nothing.
class TraceWriter {
  struct Segment;

 public:
  // Takes an empty file, and holds a lock on it for as long as it may write. Throws std::system_error.
  // `live_objects` is called during an append, and must not write.
  TraceWriter(
      Descriptor file, TraceId id, WriterLimits limits, LiveObjectSource live_objects = [](const auto&) {});

  void define(const Definition& definition);
  void define_code(CodeId id, Bytes cubin);
  // It goes into a segment, and not the shared table, so that its space is reclaimed with the segment's.
  void set_status(const Process& process, const Status& status);

  // Whether code is saved, and whether buffer contents are too.
  bool saves_code() const { return limits_.mode == Mode::full && file_.stopped() == StopReason::none; }
  bool saves_data() const { return flight_ == nullptr && file_.stopped() == StopReason::none; }
  // See FlightLog.
  uint64_t epoch() const;
  void keep_all();

  // Makes these operations, whose sources are in `pages`, the start of the trace, and reclaims all that went
  // before. No thread may be appending. False, with the trace as it was, if they do not fit.
  bool restart_from(std::span<const Operation> snapshot);
  PageStore& pages() { return pages_; }
  void note_device_memory(uint64_t bytes_in_use) { device_bytes_ = bytes_in_use; }
  uint64_t room() const { return file_.room(); }
  // Keeps what it has, and goes on in flight mode.
  void end_full(StopReason reason) { file_.stop(reason); }
  StopReason why_full_ended() const { return file_.stopped(); }

  void stop(StopReason reason);
  StopReason stopped() const;
  bool ring_has_restarted() const;
  // See ChunkFile.
  uint64_t size() const { return file_.size(); }
  bool disk_is_low() const { return file_.disk_is_low(); }
  bool is_truncated() const { return file_.is_truncated(); }
  bool was_closed() { return file_.was_closed(); }
  Descriptor open_for_reading() { return file_.open_for_reading(); }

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
    // The file's size, and the count of operations, at which it is full.
    uint64_t last_byte = 0;
    uint64_t last_serial = 0;
    std::mutex mutex;
    std::unordered_set<Hash> blobs;
  };

  void open_segment_after(SegmentId full);
  void write_status();
  // Starts it if the rest of the file is full. Null if there is none.
  FlightLog* flight();

  WriterLimits limits_;
  LiveObjectSource live_objects_;
  ChunkFile file_;
  PageStore pages_{file_};
  std::atomic<uint64_t> last_serial_ = 0;
  std::atomic<uint64_t> saved_bytes_ = 0;
  std::atomic<uint64_t> device_bytes_ = 0;
  std::atomic<SegmentId> current_id_;
  std::atomic<FlightLog*> flight_ = nullptr;
  std::atomic<uint64_t> earlier_epochs_ = 0;
  std::atomic<bool> no_room_for_ring_ = false;

  // Guards all below.
  std::mutex mutex_;
  std::optional<FlightLog> flight_log_;
  std::optional<FlightLog> waiting_log_;
  Chunk waiting_ring_;
  bool keeps_all_ = false;
  std::shared_ptr<Segment> current_;
  std::unordered_set<Hash> cubins_;
  ChunkAppender chunks_;
  std::vector<std::byte> status_;
  ChunkAppender statuses_{file_};
  Encoder encoder_;
};

}  // namespace culprit
