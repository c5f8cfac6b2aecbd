#include "capture_format/file/chunk_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <system_error>
#include <tuple>

#include "base/standard_streams.h"
#include "capture_format/file/write_lock.h"

namespace culprit {
namespace {

constexpr uint64_t largest_shared_chunk = uint64_t{256} << 10;
// Processes that share a disk look at its free space before each such step, so none overshoots by more.
constexpr uint64_t allocation_step = uint64_t{1} << 20;

int allocate_on_disk(int file, uint64_t offset, uint64_t size) {
  int error = EINTR;
  while (error == EINTR) error = posix_fallocate(file, static_cast<off_t>(offset), static_cast<off_t>(size));
  return error;
}

uint64_t size_on_disk(int file) {
  struct stat status{};
  fstat(file, &status);
  return static_cast<uint64_t>(status.st_size);
}

uint64_t free_disk(int file) {
  struct statvfs disk{};
  return fstatvfs(file, &disk) == 0 ? disk.f_bavail * disk.f_frsize : UINT64_MAX;
}

// MADV_POPULATE_WRITE, from Linux 5.14 on. One call costs far less than a fault on each page.
constexpr int populate_for_writing = 23;
constexpr uint64_t most_bytes_populated = uint64_t{256} << 20;

void populate(const Chunk& chunk) {
  if (!chunk) return;
  const uintptr_t into_page =
      reinterpret_cast<uintptr_t>(chunk.place()) % static_cast<uintptr_t>(getpagesize());
  madvise(chunk.place() - into_page, std::min(chunk.capacity(), most_bytes_populated) + into_page,
          populate_for_writing);
}

// Keeps written pages out of the recorded program's resident size. The file still has them.
void release_pages(const Chunk& chunk) {
  const auto page = static_cast<uintptr_t>(getpagesize());
  const auto begin = reinterpret_cast<uintptr_t>(chunk.place());
  const uintptr_t first = (begin + page - 1) / page * page;
  const uintptr_t last = (begin + chunk.capacity()) / page * page;
  if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_DONTNEED);
}

}  // namespace

ChunkFile::ChunkFile(Descriptor file, TraceId id, uint64_t size_limit, uint64_t kept_for_ring,
                     uint64_t disk_kept_free, uint64_t most_raise)
    : file_(std::move(file)),
      id_(id),
      first_limit_(std::min(size_limit, GuardedSize::mask)),
      size_limit_(first_limit_),
      kept_for_ring_(kept_for_ring),
      disk_kept_free_(disk_kept_free),
      mapping_(descriptor(), std::min(first_limit_ + most_raise, GuardedSize::mask)) {
  if (const int error = allocate_on_disk(descriptor(), 0, sizeof(FileHeader))) {
    throw std::system_error(error, std::generic_category());
  }
  write_header();
}

int ChunkFile::descriptor() {
  if (const auto number = file_.descriptor()) return *number;
  throw std::runtime_error("the program closed the trace's file, and it cannot be opened again");
}

void ChunkFile::write_header() {
  end_ = sizeof(FileHeader);
  header() = {.id = id_, .end = GuardedSize::of(end_, id_.value)};
}

Chunk ChunkFile::add_chunk(SegmentId segment, uint64_t capacity) {
  std::unique_lock lock(growing_);
  if (stopped() != StopReason::none) return {};
  Chunk chunk = free_.take(segment, capacity);
  reusable_bytes_ = free_.bytes();
  if (!chunk && size() + capacity + kept_for_ring_ > size_limit_) stop(StopReason::size_limit);
  if (!chunk && stopped() == StopReason::none) chunk = grow(segment, capacity, capacity);
  if (chunk && segment != shared_table) reclaimable_.emplace(segment, chunk);
  lock.unlock();
  populate(chunk);
  return chunk;
}

Hash commit_alone(Chunk& chunk, RecordKind kind, Bytes payload) {
  const Hash checksum = chunk.commit(kind, payload);
  release_pages(chunk);
  return checksum;
}

void ChunkFile::reclaim(const Chunk& chunk) {
  const std::scoped_lock lock(growing_);
  free_.reclaim(chunk);
  reusable_bytes_ = free_.bytes();
}

void ChunkFile::reclaim_segments(SegmentId first, SegmentId end) {
  const std::scoped_lock lock(growing_);
  for (auto next = reclaimable_.lower_bound(first); next != reclaimable_.end() && next->first < end;) {
    free_.reclaim(next->second);
    next = reclaimable_.erase(next);
  }
  reusable_bytes_ = free_.bytes();
}

void ChunkFile::start_at(SegmentId segment) { publish(header().start, segment.value, id_.value); }

void ChunkFile::raise_limit(uint64_t bytes) {
  const uint64_t wanted = std::min<uint64_t>(first_limit_ + bytes, mapping_.size());
  if (wanted <= size_limit_) return;
  const std::scoped_lock lock(growing_);
  size_limit_ = std::max<uint64_t>(size_limit_, wanted);
}

uint64_t ChunkFile::room() const {
  const uint64_t limit = size_limit_;
  return limit - std::min(limit, size() + kept_for_ring_) + reusable_bytes_;
}

Chunk ChunkFile::add_ring(uint64_t capacity) {
  const std::scoped_lock lock(growing_);
  const Chunk holder = grow(holds_ring, 0, std::min(capacity, size_limit_ - size()) / 8 * 8);
  populate(holder);
  return holder;
}

// Gives how much the disk could spare, or nothing if it is full. With `least` zero, the first step is taken
// however low the disk is: that leaves every process a small ring.
std::optional<uint64_t> ChunkFile::allocate(uint64_t least, uint64_t most) {
  const int file = descriptor();
  uint64_t got = 0;
  while (got < most) {
    const uint64_t step = disk_kept_free_ != 0 ? std::min(most - got, allocation_step) : most;
    const uint64_t needed = got < least ? least - got : step;
    if (disk_kept_free_ != 0 && got + least != 0 && free_disk(file) < disk_kept_free_ + needed) {
      disk_is_low_ = true;
      break;
    }
    if (allocate_on_disk(file, size() + got, step) != 0) return std::nullopt;
    got += step;
  }
  return got;
}

Chunk ChunkFile::grow(SegmentId segment, uint64_t least, uint64_t most) {
  // Growing a truncated file would fill it with zeros, and no access would fault.
  if (size_on_disk(descriptor()) < size()) mapping_.note_truncation();
  if (is_truncated()) return {};
  const std::optional<uint64_t> got = allocate(least, most);
  if (header().id != id_) mapping_.note_truncation();
  if (is_truncated()) return {};
  if (got && *got >= least) return append_chunk(segment, *got);
  std::ignore = ftruncate(descriptor(), static_cast<off_t>(size()));
  stop(got ? StopReason::size_limit : StopReason::disk_full);
  return {};
}

Chunk ChunkFile::append_chunk(SegmentId segment, uint64_t capacity) {
  const Chunk chunk = Chunk::start(mapping_.data() + size(), segment, capacity);
  if (segment == holds_ring) {
    const GuardedSize start = GuardedSize::of(0, chunk.owner());
    new (chunk.contents()) RingHeader{start, start};
  }
  publish(header().end, end_ += capacity, id_.value);
  return chunk;
}

bool ChunkFile::restore(const Chunk& ring) {
  const std::scoped_lock lock(growing_);
  const std::optional<int> file = file_.descriptor();
  // What is in a file that is not empty may be somebody else's.
  if (!file || size() != sizeof(FileHeader) + ring.capacity() || size_on_disk(*file) != 0 ||
      allocate_on_disk(*file, 0, size()) != 0 || !mapping_.map_again(*file)) {
    return false;
  }
  // If the program closed the first descriptor, the lock went with the old mapping.
  lock_for_writing(*file);
  write_header();
  append_chunk(holds_ring, ring.capacity());
  return true;
}

Descriptor ChunkFile::open_for_reading() {
  const std::scoped_lock lock(growing_);
  if (const auto file = file_.descriptor())
    return Descriptor(fcntl(*file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  Descriptor copy = above_standard_streams(Descriptor(memfd_create("culprit", MFD_CLOEXEC)));
  if (write(copy.get(), mapping_.data(), size()) < 0)
    throw std::system_error(errno, std::generic_category(), "copying the trace");
  return copy;
}

bool ChunkFile::was_closed() {
  const std::scoped_lock lock(growing_);
  return file_.was_closed();
}

void ChunkFile::stop(StopReason reason) {
  if (!is_truncated()) set_stopped(stopped_, header().stopped, reason);
}

std::optional<Hash> ChunkAppender::append(SegmentId segment, RecordKind kind, Bytes payload) {
  if (file_.stopped() != StopReason::none) return std::nullopt;
  const uint64_t footprint = record_footprint(payload.size());

  if (chunk_.segment() != segment || !chunk_.has_room(footprint)) {
    // What is left of the last segment's chunk is lost, so a new segment starts small again.
    if (chunk_.segment() != segment) next_capacity_ = first_capacity;
    // A large record gets a chunk that fits it exactly, and the open chunk stays open.
    if (footprint > next_capacity_ / 2) {
      Chunk alone = file_.add_chunk_for(segment, payload);
      return alone ? std::optional(commit_alone(alone, kind, payload)) : std::nullopt;
    }
    const Chunk added = file_.add_chunk(segment, next_capacity_);
    if (!added) return std::nullopt;
    release_pages(std::exchange(chunk_, added));
    next_capacity_ = std::min(next_capacity_ * 2, largest_shared_chunk);
  }
  return chunk_.commit(kind, payload);
}

}  // namespace culprit
