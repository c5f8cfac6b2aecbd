#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "capture_format/operation.h"

namespace culprit {

// The operation that created each live allocation, stream, event, known global and limit, for segments to
// open with. A pool whose layout is unknown counts too.
class LiveObjects {
 public:
  // Before the operation is appended, so that it is in the next segment or in that segment's opening.
  void add(const Operation& creation);
  // The last few are kept, since a fault may follow from one long after.
  void add_failed_allocation(const Operation& failure);

  // At the entry of a call that ends an object: by its return another thread may have the same address.
  std::optional<Operation> remove(Address allocation) { return remove(Kind::allocation, allocation.value); }
  void remove(StreamId stream) { remove(Kind::stream, stream.value); }
  void remove(EventId event) { remove(Kind::event, event.value); }
  void remove_all(ContextId context);

  struct Holder {
    MemoryKind kind{};
    ContextId context;
  };
  // Of the allocation in which the address lies.
  std::optional<Holder> holder_of(Address address);

  // Those that the report of a fault needs most come first.
  void for_each(const std::function<void(const Operation&)>& visit);
  uint64_t device_bytes() const { return device_bytes_; }

 private:
  enum class Kind { stream, allocation, global, limit, event, unknown_pool };

  std::optional<Operation> remove(Kind kind, uint64_t key);

  std::mutex mutex_;
  std::map<std::pair<Kind, uint64_t>, Operation> objects_;
  std::deque<Operation> failed_allocations_;
  std::atomic<uint64_t> device_bytes_ = 0;
};

}  // namespace culprit
