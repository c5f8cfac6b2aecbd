#pragma once

// Operations as the rest of culprit sees them. trace.capnp says what each field means.

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/enum_names.h"
#include "base/hash.h"
#include "base/overloaded.h"
#include "capture_format/ids.h"
#include "capture_format/result.h"

namespace culprit {

// Each enum lists its values in the order of its twin in the schema.
enum class MemoryKind { device, pool, pinned, registered, managed };
constexpr auto names_of(MemoryKind) {
  return names("device", "stream-ordered", "pinned", "registered", "managed");
}
enum class Space { device, pinned, pageable, outside };
constexpr auto names_of(Space) { return names("device", "pinned", "pageable", "outside"); }
enum class CallMode { async, plain, synchronous };
enum class StreamKind { non_blocking, blocking, legacy, per_thread };
constexpr auto names_of(StreamKind) {
  return names("non-blocking", "blocking", "the legacy default stream", "a per-thread default stream");
}
enum class SyncScope { stream, event, context };
enum class Sighting { readback, changed_source, unreadable_source, freed_source, received };

struct Alloc {
  MemoryKind kind{};
  Range range;
  bool operator==(const Alloc&) const = default;
};

struct Free {
  MemoryKind kind{};
  Address address;
  bool unmaps = false;
  bool operator==(const Free&) const = default;
};

// Rows of equal width. One row is an ordinary buffer.
struct Region {
  Address address;
  Space space{};
  uint64_t width = 0;
  uint64_t height = 1;
  uint64_t pitch = 0;

  uint64_t bytes() const { return width * height; }
  Range row(uint64_t index) const { return {address + index * pitch, width}; }
  // From the first byte to the last, with the padding between rows.
  Range extent() const { return {address, bytes() == 0 ? 0 : (height - 1) * pitch + width}; }
  bool has_padding() const { return extent().size != bytes(); }
  bool on_host() const { return space == Space::pinned || space == Space::pageable; }
  bool on_device() const { return space == Space::device; }
  bool is_outside() const { return space == Space::outside; }
  // Whether a replay has this memory too.
  bool is_replayed() const { return space == Space::device || space == Space::pinned; }
  bool operator==(const Region&) const = default;
};

// The far side of an opaque operation, for this near one. It has a shape, and no address.
inline Region outside_like(const Region& near) {
  return {{}, Space::outside, near.width, near.height, near.height > 1 ? near.width : 0};
}

struct Transfer {
  Region from;
  Region to;
  std::optional<Hash> source;
  bool read_during_call = false;
  bool operator==(const Transfer&) const = default;
};

struct Copy {
  std::vector<Transfer> transfers;
  CallMode mode{};
  bool batch = false;
  SiteKey launch_site;
  bool operator==(const Copy&) const = default;
};

struct Memset {
  Region to;
  uint64_t value = 0;
  uint8_t element_size = 1;
  CallMode mode{};
  bool operator==(const Memset&) const = default;
};

struct LaunchAttribute {
  uint32_t id = 0;
  std::array<std::byte, 64> value{};
  bool operator==(const LaunchAttribute&) const = default;
};

using Dimensions = std::array<uint32_t, 3>;

struct Launch {
  KernelId kernel;
  Dimensions grid{};
  Dimensions block{};
  uint32_t shared_bytes = 0;
  std::vector<std::byte> arguments;
  std::vector<LaunchAttribute> attributes;
  bool operator==(const Launch&) const = default;
};

struct HostFunction {
  bool operator==(const HostFunction&) const = default;
};

struct HostFunctionRun {
  Tick queued;
  bool ended = false;
  bool operator==(const HostFunctionRun&) const = default;
};

struct StreamCreate {
  StreamKind kind{};
  int32_t priority = 0;
  bool operator==(const StreamCreate&) const = default;
};

struct StreamDestroy {
  bool operator==(const StreamDestroy&) const = default;
};

struct EventCall {
  enum class Action { create, destroy, record, wait };
  Action action{};
  EventId event;
  bool operator==(const EventCall&) const = default;
};
constexpr auto names_of(EventCall::Action) { return names("create", "destroy", "record", "wait for"); }

struct Sync {
  // How the host learnt that the work was complete. The last four are luck: it might not have been.
  enum class Basis { waited, polled, first_query, pools_query, librarys_query, watchdogs_query };
  SyncScope scope{};
  std::vector<EventId> events;
  Basis basis{};
  bool operator==(const Sync&) const = default;
};

struct Global {
  CodeId code;
  std::string name;
  Range range;
  bool operator==(const Global&) const = default;
};

struct SetLimit {
  uint32_t limit = 0;
  uint64_t value = 0;
  bool operator==(const SetLimit&) const = default;
};

struct ContextDestroy {
  bool operator==(const ContextDestroy&) const = default;
};

struct GraphLaunch {
  GraphId graph;
  GraphExecId exec;
  Copy host_copies;
  // Not stored. The reader makes each launch a beginning, the graph's nodes, and an end.
  bool ends = false;
  bool operator==(const GraphLaunch&) const = default;
};

// Host memory is saved in pieces: a page, or as much of it as its allocation has.
constexpr uint64_t host_page_size = 4096;

struct SavedPiece {
  Address address;
  Hash contents;
  bool operator==(const SavedPiece&) const = default;
};

struct HostWrite {
  // What the recorder compared with the bytes that it last saved.
  std::vector<Range> scanned;
  std::vector<SavedPiece> changed;
  bool operator==(const HostWrite&) const = default;
};

// An allocator that carves blocks out of CUDA's allocations.
enum class Pool { pytorch_rounded, pytorch, pytorch_pinned, rmm, cupy, nvtx };
constexpr auto names_of(Pool) {
  return names("PyTorch's pool", "PyTorch's pool", "PyTorch's pinned pool", "RMM", "CuPy's pool",
               "an NVTX heap");
}
inline bool holds_tensors(Pool pool) { return pool <= Pool::pytorch_pinned; }

struct Block {
  enum class Event { made, held_back, freed, resized, unknown_layout };
  Event event{};
  Pool pool{};
  Range range;
  StreamId stream;
  bool for_graph = false;
  bool operator==(const Block&) const = default;
};

struct Gap {
  std::string reason;
  bool hides_work = true;
  bool operator==(const Gap&) const = default;
};

// A call of which only the name and the result matter: one that failed, or that turned out to do nothing.
struct BareCall {
  bool operator==(const BareCall&) const = default;
};

using Body = std::variant<BareCall, Gap, Alloc, Free, Copy, Memset, Launch, HostFunction, HostFunctionRun,
                          StreamCreate, StreamDestroy, EventCall, Sync, Global, SetLimit, ContextDestroy,
                          GraphLaunch, HostWrite, Block>;

// The kinds that carry none of the program's bytes, and move none.
template <class Kind>
concept Bookkeeping = OneOf<Kind, BareCall, Gap, Alloc, Free, HostFunction, HostFunctionRun, StreamCreate,
                            StreamDestroy, EventCall, Sync, Global, SetLimit, ContextDestroy, Block>;

struct Breadcrumb {
  StreamId stream;
  Tick returned;
  bool operator==(const Breadcrumb&) const = default;
};

struct BufferSighting {
  Tick copy;
  uint32_t transfer = 0;
  Sighting what{};
  Hash contents;

  bool has_blob() const { return what == Sighting::changed_source || what == Sighting::received; }
  bool operator==(const BufferSighting&) const = default;
};

struct Injection {
  enum class Effect { none, delay, error, data, fault, sticky };
  Effect effect{};
  std::string rule;

  explicit operator bool() const { return effect != Effect::none; }
  bool operator==(const Injection&) const = default;
};

struct Operation {
  // Not stored: the reader numbers operations.
  OpId id;
  Tick entered;
  Tick returned;
  uint64_t nanoseconds = 0;
  ThreadId thread;
  ApiId api;
  StackId stack;
  NvtxId nvtx_range;
  Result result;
  ContextId context;
  StreamId stream;
  bool left_breadcrumb = false;
  std::vector<Breadcrumb> finished;
  std::vector<BufferSighting> sightings;
  std::vector<SavedPiece> checkpoint;
  Body body;
  Injection injected;

  // Not stored. A graph's nodes lie in streams of their own, and its edges are events that no call names.
  OpId in_graph;
  // The first operation after the call that gave a node its arguments; none if the trace does not say.
  OpId captured_before;
  std::vector<EventId> edges_in;
  EventId edge_out;

  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&body);
  }
  template <class... Kinds>
  bool is() const {
    return (std::holds_alternative<Kinds>(body) || ...);
  }
  bool succeeded() const { return !result; }
  bool operator==(const Operation&) const = default;
};

// Whether the call makes a new address or handle. Such a call takes effect when it returns, and every other
// when it is entered, so a reuse by another thread always follows the free or destroy that allowed it.
bool creates(const Operation& operation);
Tick issued_at(const Operation& operation);

// Whether it failed because the context is dead, or is made to seem so.
bool is_fatal(const Operation& operation);

// Whether the operation takes a place in its stream.
bool is_queued(const Operation& operation);
// Whether it is queued and can touch memory on the GPU.
bool is_work(const Operation& operation);
// Whether it is a copy to or from what the trace does not see: another process, or another GPU.
bool is_opaque(const Operation& operation);
// Whether it succeeded with nothing injected, and tells nothing of the process once its stream has passed it.
bool is_routine(const Operation& operation);

inline bool is_host_memory(MemoryKind kind) {
  return kind == MemoryKind::pinned || kind == MemoryKind::registered;
}

inline bool is_device_memory(MemoryKind kind) {
  return kind == MemoryKind::device || kind == MemoryKind::pool;
}

// Whether the program can write it with no CUDA call.
inline bool host_can_write(MemoryKind kind) { return is_host_memory(kind) || kind == MemoryKind::managed; }

// Operations with the same site are one line of the program, run again.
struct Site {
  StackId stack;
  ApiId api;
  KernelId kernel;
  auto operator<=>(const Site&) const = default;
};
Site site_of(const Operation& operation);

// Every aligned word of a kernel's arguments, as a pointer that it may be.
std::vector<Address> argument_words(const Launch& launch);

// The word for the operation's kind in `culprit show`.
std::string_view kind_name(const Operation& operation);
std::vector<std::string> kind_names();
// Whether an operation that `kind_name` calls so can be routine.
bool may_be_routine(std::string_view kind);

}  // namespace culprit
