#include "interpose/host/watched_ranges.h"

#include <algorithm>

#include "interpose/host/memory.h"

namespace culprit {
namespace {

// A larger allocation is a pool, in which a pointer stands for one block.
constexpr uint64_t largest_whole_window = uint64_t{8} << 20;
constexpr uint64_t window_in_pool = uint64_t{256} << 10;

Range clipped(Range range, Range bounds) {
  const Address begin = std::max(range.begin, bounds.begin);
  return {begin, std::min(range.end(), bounds.end()) - begin};
}

}  // namespace

void HostWindows::add(const Alloc& alloc, ContextId context) {
  const std::scoped_lock lock(mutex_);
  allocations_[alloc.range.begin] = {alloc, context};
  empty_ = false;
}

void HostWindows::remove(Range allocation) {
  const std::scoped_lock lock(mutex_);
  allocations_.erase(allocation.begin);
  empty_ = allocations_.empty();
}

void HostWindows::remove_all(ContextId context) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(allocations_, [&](const auto& entry) { return entry.second.context == context; });
  empty_ = allocations_.empty();
}

HostWindows::Watched* HostWindows::holder_of(Address address) {
  const auto after = allocations_.upper_bound(address);
  return after != allocations_.begin() && std::prev(after)->second.alloc.range.contains(address)
             ? &std::prev(after)->second
             : nullptr;
}

void HostWindows::look(std::span<const Address> pointers, std::span<const Range> ranges,
                       TraceWriter::Appender& appender, const std::function<void(HostWrite)>& record) {
  const std::scoped_lock lock(mutex_);
  std::vector<Range> wanted;
  std::ranges::copy_if(ranges, std::back_inserter(wanted),
                       [&](Range range) { return range.size != 0 && holder_of(range.begin) != nullptr; });
  for (const Address pointer : pointers) {
    const Watched* watched = holder_of(pointer);
    if (watched != nullptr) {
      wanted.push_back({pointer, watched->alloc.range.size <= largest_whole_window ? largest_whole_window
                                                                                   : window_in_pool});
    }
  }
  if (wanted.empty()) return;

  std::ranges::sort(wanted, {}, &Range::begin);
  HostWrite write;
  for (const Range range : wanted) {
    Watched& watched = *holder_of(range.begin);
    Range window = clipped(rounded_out(range, host_page_size), watched.alloc.range);
    const Address done = write.windows.empty() ? Address{} : write.windows.back().end();
    if (window.end() <= done) continue;
    window = clipped(window, {done, window.end() - done});
    save_changes(watched, window, appender, write);
  }
  record(std::move(write));
}

void HostWindows::save_changes(Watched& watched, Range window, TraceWriter::Appender& appender,
                               HostWrite& write) {
  // Only registered memory can be unmapped behind CUDA's back, and managed memory cannot be read the safe
  // way.
  std::optional<std::vector<std::byte>> copy;
  if (watched.alloc.kind == MemoryKind::registered) {
    copy = read_if_mapped({window.begin, Space::pinned, window.size});
    if (!copy) return;
  }
  const std::byte* bytes = copy ? copy->data() : reinterpret_cast<const std::byte*>(window.begin.value);
  for (Address page = rounded_out(window, host_page_size).begin; page < window.end();
       page = page + host_page_size) {
    const Range piece = clipped({page, host_page_size}, window);
    const Bytes contents(bytes + (piece.begin - window.begin), piece.size);
    Hash& saved = watched.pieces[page];
    if (hash_of(contents) == saved) continue;
    saved = appender.save(contents);
    write.changed.push_back({piece.begin, saved});
  }
  write.windows.push_back(window);
}

std::vector<Range> device_sources(const Copy& copy) {
  std::vector<Range> sources;
  for (const Transfer& transfer : copy.transfers) {
    if (!transfer.from.on_host()) sources.push_back(transfer.from.extent());
  }
  return sources;
}

}  // namespace culprit
