#include "interpose/shim/nvtx_ranges.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>

#include "interpose/shim/hooks.h"

namespace culprit {
namespace {

// Every range's text begins with this, so that any one can be cut out. The first is left off at the end.
constexpr char separator[] = " > ";
constexpr size_t separator_length = sizeof separator - 1;
constexpr size_t longest_text = 256;

void write_range(char* text, size_t room, const char* domain, const char* name) {
  *text = '\0';
  if (name == nullptr) return;
  std::snprintf(text, room, "%s%s%s%s", separator, name, domain != nullptr ? "@" : "",
                domain != nullptr ? domain : "");
}

// Two libraries that name a domain alike share it.
bool is_same_domain(const char* one, const char* other) {
  return one == other || (one != nullptr && other != nullptr && std::strcmp(one, other) == 0);
}

struct PushedRanges {
  struct Range {
    const char* domain;
    size_t length;
  };
  char text[longest_text];
  std::array<Range, 16> ranges;
  // Deeper ranges are counted, and not shown.
  size_t depth;
};
thread_local PushedRanges pushed;

struct StartedRange {
  static constexpr uint64_t being_written = UINT64_MAX;
  // Zero while the place is free.
  std::atomic<uint64_t> id;
  char text[separator_length + 96];
};
std::array<StartedRange, 64> started;
std::atomic<uint64_t> last_id;
// Rises with each change, so that a call looks at nothing else until then.
std::atomic<uint64_t> started_version;

// The started ranges as this thread last saw them, followed by its own.
struct AllRanges {
  char text[2 * longest_text];
  size_t started_length;
  uint64_t version;
};
thread_local AllRanges all;

// The oldest first. Gives the length.
size_t write_started_ranges(char* text) {
  std::array<std::pair<uint64_t, const StartedRange*>, started.size()> open;
  size_t count = 0;
  for (const StartedRange& range : started) {
    if (const uint64_t id = range.id; id != 0 && id != StartedRange::being_written)
      open[count++] = {id, &range};
  }
  std::sort(open.begin(), open.begin() + count);
  size_t length = 0;
  for (size_t index = 0; index < count; ++index) {
    const auto [id, range] = open[index];
    const size_t size = std::min(strnlen(range->text, sizeof range->text), longest_text - length);
    std::memcpy(text + length, range->text, size);
    // It may have ended meanwhile, and given its place to another.
    std::atomic_thread_fence(std::memory_order_acquire);
    if (range->id == id) length += size;
  }
  return length;
}

}  // namespace

void push_range(const char* domain, const char* name) {
  PushedRanges& own = pushed;
  if (own.depth++ >= own.ranges.size()) return;
  const size_t before = std::strlen(own.text);
  write_range(own.text + before, sizeof own.text - before, domain, name);
  own.ranges[own.depth - 1] = {domain, std::strlen(own.text + before)};
}

void pop_range(const char* domain) {
  PushedRanges& own = pushed;
  if (own.depth > own.ranges.size()) {
    --own.depth;
    return;
  }
  char* end = own.text + std::strlen(own.text);
  for (size_t index = own.depth; index-- > 0;) {
    char* begin = end - own.ranges[index].length;
    if (is_same_domain(own.ranges[index].domain, domain)) {
      std::memmove(begin, end, std::strlen(end) + 1);
      for (--own.depth; index < own.depth; ++index) own.ranges[index] = own.ranges[index + 1];
      return;
    }
    end = begin;
  }
}

uint64_t start_range(const char* domain, const char* name) {
  const uint64_t id = ++last_id;
  for (StartedRange& range : started) {
    uint64_t free = 0;
    if (range.id != free || !range.id.compare_exchange_strong(free, StartedRange::being_written)) continue;
    write_range(range.text, sizeof range.text, domain, name);
    range.id = id;
    ++started_version;
    break;
  }
  return id;
}

void end_range(uint64_t id) {
  for (StartedRange& range : started) {
    uint64_t expected = id;
    if (id != 0 && range.id == id && range.id.compare_exchange_strong(expected, 0)) ++started_version;
  }
}

const char* open_nvtx_ranges() {
  const char* text = pushed.text;
  if (const uint64_t version = started_version; version != 0) {
    AllRanges& seen = all;
    if (seen.version != version) seen.started_length = write_started_ranges(seen.text);
    seen.version = version;
    std::memcpy(seen.text + seen.started_length, text, std::strlen(text) + 1);
    text = seen.text;
  }
  return text + strnlen(text, separator_length);
}

}  // namespace culprit
