#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "capture_format/trace_writer.h"

namespace culprit {

// The operation that created each live allocation, stream, event and known global, for segments to open with.
class LiveObjects {
 public:
  // Before the operation is appended, so that it is in the next segment or in that segment's opening.
  void add(const Operation& creation);

  // At the entry of a call that ends an object: by its return another thread may have the same address.
  std::optional<Operation> remove(Address allocation) { return remove(Kind::allocation, allocation.value); }
  void remove(StreamId stream) { remove(Kind::stream, stream.value); }
  void remove(EventId event) { remove(Kind::event, event.value); }
  void remove_all(ContextId context);

  void open_segment_if_full(TraceWriter& writer);

 private:
  enum class Kind { allocation, stream, event, global };

  std::optional<Operation> remove(Kind kind, uint64_t key);

  std::mutex mutex_;
  std::map<std::pair<Kind, uint64_t>, Operation> objects_;
};

}  // namespace culprit
