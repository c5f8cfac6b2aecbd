#include "capture_format/file/compact.h"

#include <fcntl.h>
#include <sys/file.h>

#include <deque>
#include <map>
#include <system_error>

#include "base/temporary_folder.h"
#include "capture_format/file/blob_store.h"
#include "capture_format/file/chunk.h"
#include "capture_format/file/chunk_file.h"
#include "capture_format/file/packed_messages.h"
#include "capture_format/file/records.h"
#include "capture_format/file/ring.h"

namespace culprit {
namespace {

// Into a ring that they just fill, with one chunk for each segment.
bool copy_ring(std::span<const Record> records, StopReason stopped, ChunkFile& copy) {
  std::map<SegmentId, uint64_t> capacities;
  for (const Record& record : records) {
    capacities.try_emplace(record.segment, sizeof(ChunkHeader)).first->second +=
        record_footprint(record.payload.size());
  }
  uint64_t total = 0;
  for (const auto [segment, capacity] : capacities) total += capacity;
  const Chunk holder = copy.add_ring(Ring::holder_for(total));
  if (!holder) return false;
  Ring ring(holder);
  Chunk chunk;
  for (const Record& record : records) {
    if (chunk && chunk.segment() > record.segment) return false;
    if (!chunk || chunk.segment() != record.segment) {
      chunk = ring.add_chunk(record.segment, capacities.at(record.segment));
    }
    chunk.commit(record.kind, record.payload);
  }
  ring.stop(stopped);
  return true;
}

// Lays records into a copy's segments, compressed where that pays.
class Compressor {
 public:
  explicit Compressor(ChunkFile& copy) : copy_(copy) {}

  void add(const Record& record) {
    // Definitions do not wait in a run, or the reader would meet operations that refer to them first.
    if (record.kind == RecordKind::message && record.segment != shared_table) return add_to_run(record);
    if (record.kind == RecordKind::blob) {
      const std::vector<std::byte> packed = pack_blob(record.checksum, record.payload);
      if (packed.size() < record.payload.size() / 10 * 9)
        return append(record.segment, RecordKind::packed_blob, packed);
    }
    append(record.segment, record.kind, record.payload);
  }

  void end_run() {
    const MessageRun run = std::exchange(run_, {});
    if (is_long_ && !run.empty()) {
      // A chunk of its own keeps the runs in order, which spares the reader a sort.
      const std::vector<std::byte> packed = run.packed();
      if (Chunk chunk = copy_.add_chunk_for(segment_, packed))
        commit_alone(chunk, RecordKind::packed_messages, packed);
    } else {
      run.for_each([&](Bytes message, uint32_t) { append(segment_, RecordKind::message, message); });
    }
  }

 private:
  void add_to_run(const Record& record) {
    if (record.segment == segment_ && run_.add(record.payload)) return;
    is_long_ |= record.segment == segment_;
    end_run();
    segment_ = record.segment;
    if (!run_.add(record.payload)) append(segment_, record.kind, record.payload);
  }

  void append(SegmentId segment, RecordKind kind, Bytes payload) {
    appenders_.try_emplace(segment, copy_).first->second.append(segment, kind, payload);
  }

  ChunkFile& copy_;
  std::map<SegmentId, ChunkAppender> appenders_;
  MessageRun run_;
  SegmentId segment_;
  // Whether a run has been filled. A shorter trace stays plain: it has little to gain, and a cut in it loses
  // only what follows.
  bool is_long_ = false;
};

// Generous, because records are laid into chunks afresh, and only addresses are reserved.
constexpr uint64_t most_added_bytes = uint64_t{4} << 30;

}  // namespace

std::optional<uint64_t> write_copy(const FileSummary& like, Descriptor destination,
                                   const std::function<void(const RecordSink&)>& produce) {
  ChunkFile copy(std::move(destination), like.header.id, 2 * like.header.end.size() + most_added_bytes);
  Compressor compressor(copy);
  std::vector<Record> in_ring;
  std::deque<std::vector<std::byte>> ring_payloads;
  produce([&](const Record& record) {
    if (record.in_ring) {
      in_ring.emplace_back(record).payload =
          ring_payloads.emplace_back(record.payload.begin(), record.payload.end());
      return;
    }
    compressor.add(record);
  });
  compressor.end_run();
  if (copy.stopped() != StopReason::none) return std::nullopt;
  if (like.ring && !copy_ring(in_ring, like.ring->stopped, copy)) return std::nullopt;
  if (like.header.start_segment()) copy.start_at(like.header.start_segment());
  copy.stop(like.header.stopped);
  return copy.size();
}

bool is_being_written(const std::filesystem::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file && flock(file.get(), LOCK_SH | LOCK_NB) != 0;
}

void compact_trace(const std::filesystem::path& path) {
  if (!std::filesystem::exists(path) || is_being_written(path)) return;
  MappedFile original(path);
  const auto no_chunk = [](SegmentId, bool) { return false; };
  FileSummary summary = scan_records(original.bytes(), [](const Record&) {}, {no_chunk});

  const TemporaryFolder folder(path);
  const std::filesystem::path draft = folder / "draft";
  const Descriptor copy(open(draft.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!copy) throw std::system_error(errno, std::generic_category(), draft);
  const auto size = write_copy(summary, Descriptor(dup(copy.get())), [&](const RecordSink& sink) {
    summary.torn = scan_records(original.bytes(), [&](const Record& record) {
                     sink(record);
                     original.count_as_read(record_footprint(record.payload.size()));
                   }).torn;
  });
  // A copy would hide that the original is cut short.
  if (!size || summary.torn || *size >= original.bytes().size() || fsync(copy.get()) != 0) return;
  // Meanwhile another `record` may have moved the original away, and given its name to a new trace.
  const std::string_view header(reinterpret_cast<const char*>(original.bytes().data()), sizeof(FileHeader));
  if (file_starts_with(path, header)) std::filesystem::rename(draft, path);
}

}  // namespace culprit
