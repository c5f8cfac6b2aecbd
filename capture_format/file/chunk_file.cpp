#include "capture_format/file/chunk_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <system_error>

#include "capture_format/file/chunk.h"

namespace culprit {
namespace {

constexpr uint64_t largest_shared_chunk = uint64_t{256} << 10;

std::pair<dev_t, ino_t> identity_of(const Descriptor& file) {
  struct stat status{};
  fstat(file.get(), &status);
  return {status.st_dev, status.st_ino};
}

int allocate_on_disk(const Descriptor& file, uint64_t offset, uint64_t size) {
  int error = EINTR;
  while (error == EINTR) {
    error = posix_fallocate(file.get(), static_cast<off_t>(offset), static_cast<off_t>(size));
  }
  return error;
}

// MADV_POPULATE_WRITE, from Linux 5.14 on. One call costs far less than a fault on each page.
constexpr int populate_for_writing = 23;
constexpr uint64_t most_bytes_populated = uint64_t{256} << 20;

void populate(std::byte* place, uint64_t size) {
  const uintptr_t into_page = reinterpret_cast<uintptr_t>(place) % static_cast<uintptr_t>(getpagesize());
  madvise(place - into_page, std::min(size, most_bytes_populated) + into_page, populate_for_writing);
}

// Keeps written pages out of the recorded program's resident size. The file still has them.
void release_pages(const ChunkHeader* chunk, uint64_t capacity) {
  const auto page = static_cast<uintptr_t>(getpagesize());
  const auto begin = reinterpret_cast<uintptr_t>(chunk);
  const uintptr_t first = (begin + page - 1) / page * page;
  const uintptr_t last = (begin + capacity) / page * page;
  if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_DONTNEED);
}

}  // namespace

ChunkFile::ChunkFile(Descriptor file, TraceId id, uint64_t size_limit, uint64_t kept_for_ring)
    : file_(std::move(file)),
      identity_(identity_of(file_)),
      size_limit_(std::min(size_limit, GuardedSize::mask)),
      kept_for_ring_(kept_for_ring) {
  if (const int error = allocate_on_disk(file_, 0, sizeof(FileHeader))) {
    throw std::system_error(error, std::generic_category());
  }
  mapping_ = map_memory(size_limit_, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get());
  madvise(mapping_.get(), size_limit_, MADV_DONTFORK);
  header() = {.id = id, .end = GuardedSize::of(sizeof(FileHeader), id.value)};
}

ChunkHeader* ChunkFile::add_chunk(SegmentId segment, uint64_t capacity) {
  std::unique_lock lock(growing_);
  if (stopped() != StopReason::none) return nullptr;
  ChunkHeader* chunk = free_.take(segment, capacity);
  reusable_bytes_ = free_.bytes();
  if (chunk == nullptr && size() + capacity + kept_for_ring_ > size_limit_) stop(StopReason::size_limit);
  if (chunk == nullptr && stopped() == StopReason::none) chunk = grow(segment, capacity);
  lock.unlock();
  if (chunk != nullptr) populate(reinterpret_cast<std::byte*>(chunk), capacity);
  return chunk;
}

ChunkHeader* ChunkFile::add_alone(SegmentId segment, RecordKind kind, Bytes payload) {
  ChunkHeader* chunk = add_chunk(segment, sizeof(ChunkHeader) + record_footprint(payload.size()));
  if (chunk == nullptr) return nullptr;
  commit_record(*chunk, kind, payload);
  release_pages(chunk, chunk->capacity);
  return chunk;
}

void ChunkFile::reclaim(ChunkHeader& chunk) {
  const std::scoped_lock lock(growing_);
  free_.reclaim(chunk);
  reusable_bytes_ = free_.bytes();
}

void ChunkFile::reclaim_segments(SegmentId first, SegmentId end) {
  const std::scoped_lock lock(growing_);
  for (uint64_t offset = sizeof(FileHeader); offset < size();) {
    auto& chunk = *reinterpret_cast<ChunkHeader*>(mapping_.get() + offset);
    offset += chunk.capacity;
    if (first <= chunk.segment && chunk.segment < end) free_.reclaim(chunk);
  }
  reusable_bytes_ = free_.bytes();
}

void ChunkFile::start_at(SegmentId segment) { publish(header().start, segment.value, header().owner()); }

uint64_t ChunkFile::room() const {
  return size_limit_ - std::min(size_limit_, size() + kept_for_ring_) + reusable_bytes_;
}

ChunkHeader* ChunkFile::add_ring(uint64_t capacity) {
  const std::scoped_lock lock(growing_);
  ChunkHeader* holder = grow(holds_ring, std::min(capacity, size_limit_ - size()) / 8 * 8);
  if (holder != nullptr) populate(reinterpret_cast<std::byte*>(holder), holder->capacity);
  return holder;
}

ChunkHeader* ChunkFile::grow(SegmentId segment, uint64_t capacity) {
  if (!descriptor()) throw std::runtime_error("the program closed the trace's file");
  const uint64_t offset = size();
  if (allocate_on_disk(file_, offset, capacity) != 0) {
    stop(StopReason::disk_full);
    return nullptr;
  }
  ChunkHeader* chunk = start_chunk(mapping_.get() + offset, segment, capacity);
  if (segment == holds_ring) {
    const GuardedSize start = GuardedSize::of(0, chunk->owner());
    new (chunk + 1) RingHeader{start, start};
  }
  publish(header().end, offset + capacity, header().owner());
  return chunk;
}

std::optional<int> ChunkFile::descriptor() const {
  return identity_of(file_) == identity_ ? std::optional(file_.get()) : std::nullopt;
}

void ChunkFile::stop(StopReason reason) { set_stopped(header().stopped, reason); }
StopReason ChunkFile::stopped() const { return get_stopped(header().stopped); }

uint64_t ChunkFile::size() const { return std::atomic_ref(header().end.word).load() & GuardedSize::mask; }

std::optional<Hash> ChunkAppender::append(SegmentId segment, RecordKind kind, Bytes payload) {
  if (file_.stopped() != StopReason::none) return std::nullopt;
  const uint64_t footprint = record_footprint(payload.size());

  if (segment_ != segment || !has_room(*chunk_, footprint)) {
    // What is left of the last segment's chunk is lost, so a new segment starts small again.
    if (segment_ != segment) next_capacity_ = first_capacity;
    // A large record gets a chunk that fits it exactly, and the open chunk stays open.
    if (footprint > next_capacity_ / 2) {
      const ChunkHeader* alone = file_.add_alone(segment, kind, payload);
      return alone != nullptr ? std::optional(first_record(*alone).checksum) : std::nullopt;
    }
    ChunkHeader* added = file_.add_chunk(segment, next_capacity_);
    if (added == nullptr) return std::nullopt;
    release_pages(chunk_, capacity_);
    chunk_ = added;
    segment_ = segment;
    capacity_ = added->capacity;
    next_capacity_ = std::min(next_capacity_ * 2, largest_shared_chunk);
  }
  return commit_record(*chunk_, kind, payload);
}

}  // namespace culprit
