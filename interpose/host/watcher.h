#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>

#include "capture_format/file/trace_writer.h"

namespace culprit {

// Saves what the program writes, with no CUDA call, to memory that the GPU reads directly.
class HostWatcher {
 public:
  void add(const Alloc& alloc, ContextId context);
  void remove(Range allocation);
  void remove_all(ContextId context);
  bool empty() const { return empty_; }

  // Looks at a bounded stretch from each pointer into such memory, and at each range of it. If there are any,
  // calls `record` before another thread can look, so that its operation cannot rely on pieces not yet
  // recorded.
  void look(std::span<const Address> pointers, std::span<const Range> ranges, TraceWriter::Appender& appender,
            const std::function<void(HostWrite)>& record);

 private:
  struct Watched {
    Alloc alloc;
    ContextId context;
    // The pieces as last saved, by page.
    std::unordered_map<Address, Hash> pieces;
  };

  Watched* holder_of(Address address);
  static void save_changes(Watched& watched, Range scanned, TraceWriter::Appender& appender,
                           HostWrite& write);

  std::mutex mutex_;
  std::atomic<bool> empty_ = true;
  std::map<Address, Watched> allocations_;
};

// The sources that may be managed memory, which the driver counts as the device's.
std::vector<Range> device_sources(const Copy& copy);

}  // namespace culprit
