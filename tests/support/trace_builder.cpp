#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

constexpr CodeId the_code{1};

template <class Id>
Id intern(std::map<std::string, Id>& ids, const std::string& name) {
  return ids.try_emplace(name, static_cast<uint32_t>(ids.size() + 1)).first->second;
}

}  // namespace

Bytes bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

Region pageable(uint64_t bytes) { return {Address{0x550000000000}, Space::pageable, bytes}; }

TraceBuilder::TraceBuilder() {
  trace_.path = "built.culprit";
  trace_.id = TraceId{0x7e57};
  trace_.process = {.program = "built", .host = "here", .pid = 1, .cuda_version = 13000};
  trace_.code[the_code] = {the_code, blob(bytes_of("a cubin"))};
  in_context(1);
}

TraceBuilder& TraceBuilder::on_thread(uint32_t thread) {
  thread_ = ThreadId{thread};
  return *this;
}

TraceBuilder& TraceBuilder::in_context(uint32_t context, uint8_t gpu) {
  context_ = ContextId{context};
  trace_.contexts.try_emplace(context_, Context{context_, {"Test GPU", {gpu}, 90}});
  return *this;
}

OpId TraceBuilder::call(const std::string& api, Body body, StreamId stream) {
  const ApiId api_id = intern(apis_, api);
  trace_.apis[api_id] = {api_id, api};
  trace_.operations.push_back({.id = OpId{last().value + 1},
                               .entered = next_tick(),
                               .returned = next_tick(),
                               .thread = thread_,
                               .api = api_id,
                               .context = stream ? stream_contexts_.at(stream) : context_,
                               .stream = stream,
                               .body = std::move(body)});
  return last();
}

StreamId TraceBuilder::stream(StreamKind kind) {
  const StreamId id{static_cast<uint32_t>(stream_contexts_.size() + 1)};
  stream_contexts_[id] = context_;
  call("cuStreamCreate", StreamCreate{kind}, id);
  return id;
}

OpId TraceBuilder::destroy(StreamId stream) { return call("cuStreamDestroy", StreamDestroy{}, stream); }

EventId TraceBuilder::event() {
  const EventId id{++events_};
  call("cuEventCreate", EventCall{EventCall::Action::create, id});
  return id;
}

OpId TraceBuilder::record(EventId event, StreamId stream) {
  return call("cuEventRecord", EventCall{EventCall::Action::record, event}, stream);
}

OpId TraceBuilder::wait(StreamId stream, EventId event) {
  return call("cuStreamWaitEvent", EventCall{EventCall::Action::wait, event}, stream);
}

OpId TraceBuilder::join(StreamId waiter, StreamId leader) {
  const EventId link = event();
  record(link, leader);
  return wait(waiter, link);
}

OpId TraceBuilder::sync(StreamId stream) {
  return call("cuStreamSynchronize", Sync{SyncScope::stream}, stream);
}
OpId TraceBuilder::sync(EventId event) { return call("cuEventSynchronize", Sync{SyncScope::event, {event}}); }
OpId TraceBuilder::sync_context() { return call("cuCtxSynchronize", Sync{SyncScope::context}); }

Region TraceBuilder::alloc(MemoryKind kind, uint64_t bytes, StreamId stream) {
  const Address address = std::exchange(next_address_, next_address_ + (bytes / 4096 + 2) * 4096);
  kinds_[address] = kind;
  const bool on_host = kind == MemoryKind::pinned || kind == MemoryKind::registered;
  call(on_host ? "cuMemHostAlloc" : "cuMemAlloc", Alloc{kind, {address, bytes}}, stream);
  return {address, on_host ? Space::pinned : Space::device, bytes};
}

OpId TraceBuilder::free(const Region& region, StreamId stream) {
  return call("cuMemFree", Free{kinds_.at(region.address), region.address}, stream);
}

OpId TraceBuilder::launch(StreamId stream, const std::string& kernel, const std::vector<Address>& arguments) {
  const KernelId id = intern(kernels_, kernel);
  Kernel& definition = trace_.kernels[id] = {id, the_code, kernel};
  for (uint32_t index = 0; index < arguments.size(); ++index) definition.parameters.push_back({index * 8, 8});
  const Bytes packed = std::as_bytes(std::span(arguments));
  return call("cuLaunchKernel", Launch{id, {1, 1, 1}, {32, 1, 1}, 0, {packed.begin(), packed.end()}}, stream);
}

OpId TraceBuilder::copy(StreamId stream, const Region& from, const Region& to, CallMode mode) {
  Transfer transfer{from, to};
  if (from.on_host()) transfer.source = blob(std::vector<std::byte>(from.bytes()));
  transfer.read_during_call = from.space == Space::pageable;
  return call("cuMemcpy", Copy{{transfer}, mode}, stream);
}

OpId TraceBuilder::collective(StreamId stream, const Region& buffer, bool receives) {
  Copy copy{{{buffer, outside_like(buffer)}}};
  if (receives) copy.transfers.push_back({outside_like(buffer), buffer});
  const OpId id = call(receives ? "ncclAllReduce" : "ncclSend", std::move(copy), stream);
  const OpId witness = call("cuCtxGetDevice", BareCall{});
  const Hash sevens = blob(std::vector(buffer.bytes(), std::byte{7}));
  (*this)[witness].sightings.push_back({(*this)[id].entered, 0, Sighting::readback, sevens});
  if (receives) (*this)[witness].sightings.push_back({(*this)[id].entered, 1, Sighting::received, sevens});
  return id;
}

OpId TraceBuilder::memset(StreamId stream, const Region& to, CallMode mode) {
  return call("cuMemsetD8", Memset{to, 0, 1, mode}, stream);
}

OpId TraceBuilder::host_function(StreamId stream) { return call("cuLaunchHostFunc", HostFunction{}, stream); }
OpId TraceBuilder::start(OpId host_function) { return run(host_function, false); }
OpId TraceBuilder::end(OpId host_function) { return run(host_function, true); }

OpId TraceBuilder::run(OpId host_function, bool ended) {
  const Operation& queued = (*this)[host_function];
  return call("cuLaunchHostFunc", HostFunctionRun{queued.entered, ended}, queued.stream);
}

OpId TraceBuilder::gap(std::string reason, StreamId stream) {
  return call("cuUnknown", Gap{std::move(reason)}, stream);
}

OpId TraceBuilder::fail(OpId call, Result result) {
  (*this)[call].result = result;
  return call;
}

OpId TraceBuilder::return_now(OpId call) {
  if (creates((*this)[call])) throw std::logic_error("that would change the order of issue");
  (*this)[call].returned = next_tick();
  return call;
}

OpId TraceBuilder::leave_breadcrumb(OpId work) {
  (*this)[work].left_breadcrumb = true;
  return work;
}

OpId TraceBuilder::saw_finished(OpId call, OpId work) {
  (*this)[call].finished.push_back({(*this)[work].stream, (*this)[work].returned});
  return call;
}

OpId TraceBuilder::saw(OpId call, OpId copy, Sighting what, std::string_view contents) {
  (*this)[call].sightings.push_back({(*this)[copy].entered, 0, what, blob(bytes_of(contents))});
  return call;
}

Hash TraceBuilder::blob(Bytes bytes) {
  // A trace only points at its blobs, and outlives its builder.
  static std::map<Hash, std::vector<std::byte>> kept;
  const Hash name = hash_of(bytes);
  const auto& stored = kept.try_emplace(name, bytes.begin(), bytes.end()).first->second;
  trace_.blobs.add({SegmentId{1}, RecordKind::blob, name, stored});
  return name;
}

}  // namespace culprit::testing
