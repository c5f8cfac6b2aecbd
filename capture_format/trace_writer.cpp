#include "capture_format/trace_writer.h"

#include <sys/file.h>

namespace culprit {
namespace {

Descriptor locked(Descriptor file) {
  flock(file.get(), LOCK_EX | LOCK_NB);
  return file;
}

}  // namespace

TraceWriter::TraceWriter(Descriptor file, TraceId id, WriterLimits limits)
    : file_(locked(std::move(file)), id, limits.file_size),
      segment_size_(limits.segment_size),
      chunks_(file_) {
  open_segment({});
}

void TraceWriter::define(const Definition& definition) {
  const std::scoped_lock lock(mutex_);
  chunks_.append(shared_table, RecordKind::message, encoder_.definition(definition));
}

void TraceWriter::define_code(CodeId id, Bytes cubin) {
  const Hash name = hash_of(cubin);
  const std::scoped_lock lock(mutex_);
  if (cubins_.insert(name).second) chunks_.append(shared_table, RecordKind::blob, cubin);
  chunks_.append(shared_table, RecordKind::message, encoder_.definition(Code{id, name}));
}

bool TraceWriter::segment_is_full() const {
  const uint64_t begin = current_begin_;
  return file_.size() - begin >= segment_size_;
}

void TraceWriter::open_segment(std::span<const Operation* const> live) {
  const std::scoped_lock lock(mutex_);
  const SegmentId id{current_id_.load().value + 1};
  for (const Operation* creation : live) {
    chunks_.append(id, RecordKind::message, encoder_.live_object(*creation));
  }
  current_ = std::make_shared<Segment>();
  current_->id = id;
  current_begin_ = file_.size();
  current_id_ = id;
}

void TraceWriter::Appender::choose_segment() {
  if (std::exchange(segment_chosen_, true) || (segment_ && segment_->id == writer_.current_id_.load())) {
    return;
  }
  const std::scoped_lock lock(writer_.mutex_);
  segment_ = writer_.current_;
}

Hash TraceWriter::Appender::save(Bytes bytes) {
  choose_segment();
  Hash name = hash_of(bytes);
  {
    const std::scoped_lock lock(segment_->mutex);
    if (segment_->blobs.contains(name)) return name;
  }
  // Listed only once it is whole, so that no other thread's operation can be committed ahead of it.
  name = chunks_.append(segment_->id, RecordKind::blob, bytes).value_or(name);
  const std::scoped_lock lock(segment_->mutex);
  segment_->blobs.insert(name);
  return name;
}

void TraceWriter::Appender::append(const Operation& operation) {
  choose_segment();
  chunks_.append(segment_->id, RecordKind::message, encoder_.operation(operation, ++writer_.last_serial_));
  segment_chosen_ = false;
}

}  // namespace culprit
