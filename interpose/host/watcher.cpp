#include "interpose/host/watcher.h"

#include <algorithm>

#include "base/search.h"
#include "interpose/host/memory.h"

namespace culprit {
namespace {

// A larger allocation is a pool, in which a pointer stands for one block.
constexpr uint64_t largest_scanned_whole = uint64_t{8} << 20;
constexpr uint64_t scanned_in_pool = uint64_t{256} << 10;

Range clipped(Range range, Range bounds) {
  const Address begin = std::max(range.begin, bounds.begin);
  return {begin, std::min(range.end(), bounds.end()) - begin};
}

}  // namespace

void HostWatcher::add(const Alloc& alloc, ContextId context) {
  const std::scoped_lock lock(mutex_);
  allocations_[alloc.range.begin] = {alloc, context};
  empty_ = false;
}

void HostWatcher::remove(Range allocation) {
  const std::scoped_lock lock(mutex_);
  allocations_.erase(allocation.begin);
  empty_ = allocations_.empty();
}

void HostWatcher::remove_all(ContextId context) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(allocations_, [&](const auto& entry) { return entry.second.context == context; });
  empty_ = allocations_.empty();
}

HostWatcher::Watched* HostWatcher::holder_of(Address address) {
  auto* holder = last_up_to(allocations_, address);
  return holder != nullptr && holder->second.alloc.range.contains(address) ? &holder->second : nullptr;
}

void HostWatcher::look(std::span<const Address> pointers, std::span<const Range> ranges,
                       TraceWriter::Appender& appender, const std::function<void(HostWrite)>& record) {
  const std::scoped_lock lock(mutex_);
  std::vector<Range> wanted;
  std::ranges::copy_if(ranges, std::back_inserter(wanted),
                       [&](Range range) { return range.size != 0 && holder_of(range.begin) != nullptr; });
  for (const Address pointer : pointers) {
    const Watched* watched = holder_of(pointer);
    if (watched != nullptr) {
      wanted.push_back({pointer, watched->alloc.range.size <= largest_scanned_whole ? largest_scanned_whole
                                                                                    : scanned_in_pool});
    }
  }
  if (wanted.empty()) return;

  std::ranges::sort(wanted, {}, &Range::begin);
  HostWrite write;
  for (const Range range : wanted) {
    Watched& watched = *holder_of(range.begin);
    Range scanned = clipped(rounded_out(range, host_page_size), watched.alloc.range);
    const Address done = write.scanned.empty() ? Address{} : write.scanned.back().end();
    if (scanned.end() <= done) continue;
    scanned = clipped(scanned, {done, scanned.end() - done});
    save_changes(watched, scanned, appender, write);
  }
  record(std::move(write));
}

void HostWatcher::save_changes(Watched& watched, Range scanned, TraceWriter::Appender& appender,
                               HostWrite& write) {
  // Only registered memory can be unmapped behind CUDA's back, and managed memory cannot be read the safe
  // way.
  std::optional<std::vector<std::byte>> copy;
  if (watched.alloc.kind == MemoryKind::registered) {
    copy = read_if_mapped({scanned.begin, Space::pinned, scanned.size});
    if (!copy) return;
  }
  const std::byte* bytes = copy ? copy->data() : reinterpret_cast<const std::byte*>(scanned.begin.value);
  for (Address page = rounded_out(scanned, host_page_size).begin; page < scanned.end();
       page = page + host_page_size) {
    const Range piece = clipped({page, host_page_size}, scanned);
    const Bytes contents(bytes + (piece.begin - scanned.begin), piece.size);
    Hash& saved = watched.pieces[page];
    if (hash_of(contents) == saved) continue;
    saved = appender.save(contents);
    write.changed.push_back({piece.begin, saved});
  }
  write.scanned.push_back(scanned);
}

std::vector<Range> device_sources(const Copy& copy) {
  std::vector<Range> sources;
  for (const Transfer& transfer : copy.transfers) {
    if (transfer.from.on_device()) sources.push_back(transfer.from.extent());
  }
  return sources;
}

}  // namespace culprit
