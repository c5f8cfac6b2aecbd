#include "capture_format/file/flight_log.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

// In eighths of the ring, a segment takes two for its opening, one for its operations, and for the last of
// those one more for what it refers to and one for itself. So it always fits, beside part of its past.

namespace culprit {
namespace {

constexpr uint64_t largest_ordinary_chunk = uint64_t{64} << 10;
constexpr uint64_t least_definition_memory = uint64_t{4} << 20;

template <class Kind, class... Kinds>
constexpr uint64_t index_in(std::type_identity<std::variant<Kinds...>>) {
  return std::variant<std::type_identity<Kinds>...>(std::type_identity<Kind>{}).index();
}

template <class Kind>
constexpr uint64_t key_of(uint32_t id) {
  return index_in<Kind>(std::type_identity<Definition>{}) << 32 | id;
}

// A process has no id, so this key is free.
constexpr uint64_t status_key = key_of<Process>(1);

uint64_t key_of(const Definition& definition) {
  return std::visit(
      []<class Kind>(const Kind& defined) {
        if constexpr (requires { defined.id; }) return key_of<Kind>(defined.id.value);
        if constexpr (requires { defined.context; }) return key_of<Kind>(defined.context.value);
        return key_of<Kind>(0);
      },
      definition);
}

void for_each_use(StackId stack, const Body& body, const auto& use) {
  if (const auto* launch = std::get_if<Launch>(&body)) use(key_of<Kernel>(launch->kernel.value));
  if (const auto* launch = std::get_if<GraphLaunch>(&body)) use(key_of<Graph>(launch->graph.value));
  if (stack) use(key_of<Stack>(stack.value));
}

void for_each_use(const Operation& operation, const auto& use) {
  if (operation.api) use(key_of<Api>(operation.api.value));
  for_each_use(operation.stack, operation.body, use);
  if (operation.nvtx_range) use(key_of<NvtxRange>(operation.nvtx_range.value));
}

std::vector<uint64_t> uses_of(const Definition& definition) {
  std::unordered_set<uint64_t> keys;
  if (const auto* stack = std::get_if<Stack>(&definition)) {
    for (const Frame frame : stack->frames) keys.insert(key_of<Binary>(frame.binary.value));
  } else if (const auto* graph = std::get_if<Graph>(&definition)) {
    for (const GraphNode& node : graph->nodes) {
      for_each_use(node.stack, node.body, [&](uint64_t key) { keys.insert(key); });
    }
  }
  return {keys.begin(), keys.end()};
}

template <class... Kinds>
bool is(const Definition& definition) {
  return (std::holds_alternative<Kinds>(definition) || ...);
}

}  // namespace

FlightLog::FlightLog(ChunkFile& file, const Chunk& holder, LiveObjectSource live_objects)
    : file_(file), holder_(holder), live_objects_(std::move(live_objects)), ring_(holder) {}

void FlightLog::define(const Definition& definition) {
  const Key key = key_of(definition);
  std::vector<Key> uses = uses_of(definition);
  const std::scoped_lock lock(mutex_);
  if (stopped() != StopReason::none) return;
  const bool added =
      hold(key, encoder_.definition(definition), std::move(uses), is<Stack, NvtxRange, Graph>(definition));

  const bool standing = is<Process, Context, HostMemory, Health>(definition);
  if (standing && added) standing_.push_back(key);
  if (!standing && !keeps_all_) return;
  if (!segment_) open_segment();
  write_definition(key, ring_.size());
}

void FlightLog::set_status(const Process& process, const Status& status) {
  std::vector<Key> uses;
  for (const OpenCall& call : status.calls)
    for_each_use(call.operation(), [&](Key key) { uses.push_back(key); });
  const std::scoped_lock lock(mutex_);
  if (stopped() != StopReason::none) return;
  hold(status_key, encoder_.status(process, status), std::move(uses), false);
  if (taken_ >= full_at_ && !keeps_all_) open_segment();
  write_for_operation(status_key);
}

bool FlightLog::hold(Key key, Bytes message, std::vector<Key> uses, bool may_be_forgotten) {
  const auto [entry, added] = definitions_.try_emplace(key);
  definition_bytes_ += message.size() - entry->second.message.size();
  entry->second = {{message.begin(), message.end()}, std::move(uses), may_be_forgotten, segment_};
  ++written_version_;
  return added;
}

void FlightLog::append(const Operation& operation, Bytes message) {
  const std::scoped_lock lock(mutex_);
  if (taken_ >= full_at_ && !keeps_all_) open_segment();
  write_operation(operation, message);
  if (file_.is_truncated() && restart()) [[unlikely]]
    write_operation(operation, message);
}

// Log rotation empties files, and a job's next fault must still be reported. Every definition is in memory.
bool FlightLog::restart() {
  if (stopped() != StopReason::none) return false;
  if (!file_.restore(holder_)) {
    stop(StopReason::recorder_failed);
    return false;
  }
  ring_.clear();
  open_segment();
  return has_restarted_ = true;
}

void FlightLog::write_operation(const Operation& operation, Bytes message) {
  for_each_use(operation, [&](Key key) { write_for_operation(key); });
  if (!write(message)) write_stand_in(operation);
}

void FlightLog::write_for_operation(Key key) {
  written_.get(key, key + (key >> 32) * 43, written_version_, [&] {
    const bool written = write_definition(key, keeps_all_ ? ring_.size() : full_at_ + eighth());
    return written ? std::optional(std::monostate{}) : std::nullopt;
  });
}

void FlightLog::write_stand_in(const Operation& operation) {
  Operation stand_in = operation;
  stand_in.body = Gap{"this call is too large for the ring", false};
  write(encoder_.operation(stand_in, serial));
}

void FlightLog::keep_all() {
  const std::scoped_lock lock(mutex_);
  if (!segment_) open_segment();
  if (!std::exchange(keeps_all_, true)) ring_.stop_reclaiming(segment_, 2 * eighth());
}

void FlightLog::open_segment() {
  ++segment_.value;
  chunk_ = {};
  taken_ = 0;
  ++written_version_;
  for (const Key key : standing_) write_definition(key, eighth());
  write_live_objects();
  full_at_ = taken_ + eighth();
  write_definition(status_key, full_at_ - eighth() / 2);
  if (definition_bytes_ > std::max(2 * eighth(), least_definition_memory)) forget_unused();
}

void FlightLog::write_live_objects() {
  std::unordered_set<Key> used;
  bool left_out = false;
  live_objects_([&](const Operation& creation) {
    left_out |= taken_ >= 2 * eighth();
    if (left_out) return;
    write(encoder_.live_object(creation));
    for_each_use(creation, [&](Key key) { used.insert(key); });
  });
  if (left_out) {
    const Gap gap{"the ring is too small for all the live objects; raise it with --max-size", false};
    write(encoder_.live_object({.entered = Tick{1}, .returned = Tick{2}, .body = gap}));
  }
  for (const Key key : used) write_definition(key, 2 * eighth());
}

void FlightLog::forget_unused() {
  const size_t forgotten = std::erase_if(definitions_, [&](const auto& entry) {
    const Held& held = entry.second;
    const bool unused =
        held.may_be_forgotten && std::max(held.defined_in, held.written_in).value + 1 < segment_.value;
    if (unused) definition_bytes_ -= held.message.size();
    return unused;
  });
  if (forgotten != 0) ++epoch_;
}

// One that is not held here is in the shared table, or was forgotten. Readers do without those that are
// missing.
bool FlightLog::write_definition(Key key, uint64_t limit) {
  const auto found = definitions_.find(key);
  if (found == definitions_.end()) return true;
  Held& held = found->second;
  if (held.written_in == segment_) return true;
  if (taken_ + held.message.size() > limit) return false;
  held.written_in = segment_;
  for (const Key used : held.uses) write_definition(used, limit - held.message.size());
  write(held.message);
  return true;
}

// False for a message that is too large.
bool FlightLog::write(Bytes message) {
  const uint64_t footprint = record_footprint(message.size());
  if (footprint > eighth()) return false;
  if (stopped() != StopReason::none) return true;
  if (chunk_.has_room(footprint) || add_chunk(footprint)) chunk_.commit(RecordKind::message, message);
  return true;
}

// Stops the log if the ring has no room.
bool FlightLog::add_chunk(uint64_t footprint) {
  const uint64_t ordinary = std::min(largest_ordinary_chunk, eighth() / 64 * 8);
  const uint64_t capacity = std::max(ordinary, sizeof(ChunkHeader) + footprint);
  chunk_ = ring_.add_chunk(segment_, capacity);
  if (!chunk_) {
    stop(keeps_all_ ? StopReason::ring_keeps_fault : StopReason::size_limit);
    return false;
  }
  taken_ += capacity;
  return true;
}

}  // namespace culprit
