#include "capture_format/file/trace_writer.h"

#include <random>
#include <system_error>

#include "capture_format/file/write_lock.h"

namespace culprit {
namespace {

Descriptor locked(Descriptor file) {
  lock_for_writing(file.get());
  return file;
}

uint64_t ring_size(const WriterLimits& limits) {
  return limits.mode == Mode::flight ? limits.file_size : std::min(default_ring_size, limits.file_size / 4);
}

}  // namespace

TraceId new_trace_id() {
  std::random_device random;
  return TraceId{uint64_t{random()} << 32 | random()};
}

TraceWriter::TraceWriter(Descriptor file, TraceId id, WriterLimits limits, LiveObjectSource live_objects)
    : limits_(limits),
      live_objects_(std::move(live_objects)),
      file_(locked(std::move(file)), id, limits.file_size, ring_size(limits), limits.disk_kept_free,
            limits.room_for_uploads),
      chunks_(file_) {
  if (limits.mode == Mode::full) {
    current_ = std::make_shared<Segment>(SegmentId{1}, limits.segment_size, limits.segment_operations);
    current_id_ = current_->id;
    if (!limits.awaits_snapshot) return;
    waiting_ring_ = file_.add_ring(ring_size(limits) / 4);
    if (waiting_ring_) flight_ = &waiting_log_.emplace(file_, waiting_ring_, live_objects_);
  }
  if (flight() == nullptr) throw std::system_error(ENOSPC, std::generic_category());
}

FlightLog* TraceWriter::flight() {
  if (FlightLog* started = flight_) return started;
  if (limits_.mode == Mode::full && !goes_on_in_ring(file_.stopped())) return nullptr;
  const std::scoped_lock lock(mutex_);
  if (flight_log_ || no_room_for_ring_) return flight_;
  if (const Chunk holder = file_.add_ring(ring_size(limits_))) {
    flight_log_.emplace(file_, holder, live_objects_);
    if (keeps_all_) flight_log_->keep_all();
    flight_ = &*flight_log_;
  } else {
    no_room_for_ring_ = true;
  }
  return flight_;
}

void TraceWriter::define(const Definition& definition) {
  if (saves_code()) {
    const std::scoped_lock lock(mutex_);
    chunks_.append(shared_table, RecordKind::message, encoder_.definition(definition));
  }
  if (FlightLog* log = flight()) log->define(definition);
}

void TraceWriter::define_code(CodeId id, Bytes cubin) {
  if (!saves_code()) return;
  const Hash name = hash_of(cubin);
  const std::scoped_lock lock(mutex_);
  if (cubins_.insert(name).second) chunks_.append(shared_table, RecordKind::blob, cubin);
  chunks_.append(shared_table, RecordKind::message, encoder_.definition(Code{id, name}));
}

void TraceWriter::set_status(const Process& process, const Status& status) {
  if (saves_code()) {
    const std::scoped_lock lock(mutex_);
    const Bytes message = encoder_.status(process, status);
    status_.assign(message.begin(), message.end());
    write_status();
  }
  if (FlightLog* log = flight_) log->set_status(process, status);
}

void TraceWriter::write_status() {
  if (saves_data() && !status_.empty()) statuses_.append(current_->id, RecordKind::message, status_);
}

uint64_t TraceWriter::epoch() const {
  const FlightLog* log = flight_;
  return earlier_epochs_ + (log != nullptr ? log->epoch() : 0);
}

bool TraceWriter::ring_has_restarted() const {
  const FlightLog* log = flight_;
  return log != nullptr && log->has_restarted();
}

void TraceWriter::keep_all() {
  const std::scoped_lock lock(mutex_);
  keeps_all_ = true;
  if (FlightLog* log = flight_) log->keep_all();
}

bool TraceWriter::restart_from(std::span<const Operation> snapshot) {
  const std::scoped_lock lock(mutex_);
  // A reader takes a segment's opening for the start only once the header says so.
  const SegmentId id{current_->id.value + (waiting_ring_ ? 0 : 1)};
  ChunkAppender opening(file_);
  std::unordered_set<Hash> sources;
  for (const Operation& operation : snapshot) {
    if (!opening.append(id, RecordKind::message, encoder_.live_object(operation))) {
      file_.reclaim_segments(id, SegmentId{id.value + 1});
      return false;
    }
    if (const auto* copy = operation.as<Copy>()) {
      for (const Transfer& transfer : copy->transfers) sources.insert(transfer.source.value_or(Hash{}));
    }
  }
  file_.start_at(id);
  last_serial_ = 0;
  current_ = std::make_shared<Segment>(id, file_.size() + limits_.segment_size, limits_.segment_operations);
  current_id_ = id;
  if (waiting_ring_) {
    earlier_epochs_ = epoch();
    flight_ = nullptr;
    // A module's load, which no pause holds up, may still be writing there.
    FreeSpace::abandon(std::exchange(waiting_ring_, {}));
  }
  file_.reclaim_segments(SegmentId{1}, id);
  pages_.keep_only(sources);
  write_status();
  return true;
}

void TraceWriter::stop(StopReason reason) {
  if (FlightLog* log = flight_) {
    log->stop(reason);
  } else {
    file_.stop(reason);
  }
}

StopReason TraceWriter::stopped() const {
  const FlightLog* log = flight_;
  if (log != nullptr) return log->stopped();
  // The ring takes over, if the disk has room for it.
  const StopReason reason = file_.stopped();
  if (!goes_on_in_ring(reason)) return reason;
  return no_room_for_ring_ ? StopReason::disk_full : StopReason::none;
}

void TraceWriter::open_segment_after(SegmentId full) {
  const std::scoped_lock lock(mutex_);
  // A fault stays in the last segment.
  if (current_->id != full || keeps_all_) return;
  const SegmentId id{full.value + 1};
  uint64_t live = 0;
  live_objects_([&](const Operation& creation) {
    chunks_.append(id, RecordKind::message, encoder_.live_object(creation));
    ++live;
  });
  // Openings must not crowd out the operations.
  const uint64_t operations = std::max(limits_.segment_operations, 4 * live);
  current_ = std::make_shared<Segment>(id, file_.size() + limits_.segment_size, last_serial_ + operations);
  current_id_ = id;
  write_status();
}

void TraceWriter::Appender::choose_segment() {
  if (std::exchange(segment_chosen_, true) || (segment_ && segment_->id == writer_.current_id_.load())) {
    return;
  }
  const std::scoped_lock lock(writer_.mutex_);
  segment_ = writer_.current_;
}

Hash TraceWriter::Appender::save(Bytes bytes) {
  if (!writer_.saves_data()) return {};
  choose_segment();
  Hash name = hash_of(bytes);
  {
    const std::scoped_lock lock(segment_->mutex);
    if (segment_->blobs.contains(name)) return name;
  }
  writer_.file_.raise_limit(std::min<uint64_t>(writer_.saved_bytes_ += bytes.size(), writer_.device_bytes_));
  // Listed only once it is whole, so that no other thread's operation can be committed ahead of it.
  name = chunks_.append(segment_->id, RecordKind::blob, bytes).value_or(name);
  const std::scoped_lock lock(segment_->mutex);
  segment_->blobs.insert(name);
  return name;
}

void TraceWriter::Appender::append(const Operation& operation) {
  if (FlightLog* log = writer_.flight_) {
    log->append(operation, encoder_.operation(operation, FlightLog::serial));
    return;
  }
  const uint64_t serial = ++writer_.last_serial_;
  const Bytes message = encoder_.operation(operation, serial);
  if (writer_.saves_data()) {
    choose_segment();
    segment_chosen_ = false;
    if (chunks_.append(segment_->id, RecordKind::message, message)) {
      if (serial >= segment_->last_serial || writer_.file_.size() >= segment_->last_byte) {
        writer_.open_segment_after(segment_->id);
      }
      return;
    }
  }
  if (FlightLog* log = writer_.flight()) log->append(operation, message);
}

}  // namespace culprit
