#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <unordered_map>

#include "base/recent.h"
#include "capture_format/file/chunk_file.h"
#include "capture_format/file/encode.h"
#include "capture_format/file/ring.h"

namespace culprit {

// Gives its argument each operation that a new segment must open with, the most needed first.
using LiveObjectSource = std::function<void(const std::function<void(const Operation&)>&)>;

// The latest operations, in a ring. A shared table would grow for as long as the process runs, so definitions
// wait in memory, and go into each segment that uses them.
//
// Threads take turns, for one copy of an encoded message each: with chunks of their own, one that was
// descheduled could wake up and write into space that had been reclaimed.
class FlightLog {
 public:
  // What a ring holds has no holes, so its operations need no count.
  static constexpr uint64_t serial = UINT64_MAX;

  FlightLog(ChunkFile& file, const Chunk& holder, LiveObjectSource live_objects);

  void define(const Definition& definition);
  // Each segment opens with the latest.
  void set_status(const Process& process, const Status& status);
  // `message` is the operation, encoded.
  void append(const Operation& operation, Bytes message);

  // Rises when stacks, NVTX ranges or graphs that were out of use have been forgotten. Whoever holds ids of
  // those kinds must then define them anew.
  uint64_t epoch() const { return epoch_.load(std::memory_order_relaxed); }

  // From now on the ring only fills, so that it keeps a fault and can be copied while the process runs.
  void keep_all();

  void stop(StopReason reason) { ring_.stop(reason); }
  StopReason stopped() const { return ring_.stopped(); }
  // Whether its file has been emptied, and it has gone on there.
  bool has_restarted() const { return has_restarted_.load(std::memory_order_relaxed); }

 private:
  // A definition's kind and id.
  using Key = uint64_t;

  struct Held {
    std::vector<std::byte> message;
    std::vector<Key> uses;
    bool may_be_forgotten = false;
    SegmentId defined_in;
    SegmentId written_in;
  };

  // Whether the key is new.
  bool hold(Key key, Bytes message, std::vector<Key> uses, bool may_be_forgotten);
  [[gnu::cold]] void open_segment();
  void write_live_objects();
  void forget_unused();
  [[gnu::cold]] bool restart();
  void write_operation(const Operation& operation, Bytes message);
  void write_for_operation(Key key);
  // False if it had to be left out.
  bool write_definition(Key key, uint64_t limit);
  [[gnu::cold]] void write_stand_in(const Operation& operation);
  bool write(Bytes message);
  [[gnu::cold]] bool add_chunk(uint64_t footprint);
  uint64_t eighth() const { return ring_.size() / 8; }

  ChunkFile& file_;
  Chunk holder_;
  LiveObjectSource live_objects_;
  std::atomic<bool> has_restarted_ = false;
  std::atomic<uint64_t> epoch_ = 0;

  // Guards all below.
  std::mutex mutex_;
  Ring ring_;
  Encoder encoder_;
  SegmentId segment_;
  Chunk chunk_;
  // How much of the ring the segment has taken, and how much it may.
  uint64_t taken_ = 0;
  uint64_t full_at_ = 0;
  bool keeps_all_ = false;
  std::unordered_map<Key, Held> definitions_;
  uint64_t definition_bytes_ = 0;
  // Definitions that the segment needs no more copies of, so that most operations look nothing up.
  Recent<Key, std::monostate, 512> written_;
  uint64_t written_version_ = 0;
  // Those that no operation names, and that every segment opens with.
  std::vector<Key> standing_;
};

}  // namespace culprit
