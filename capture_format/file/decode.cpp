#include "capture_format/file/decode.h"

#include <capnp/serialize.h>
#include <trace.capnp.h>

#include <algorithm>

#include "base/error.h"

namespace culprit {
namespace {

// Leaves room to give each node of a graph launch ticks of its own.
constexpr uint64_t tick_limit = uint64_t{1} << 43;
constexpr uint64_t address_limit = uint64_t{1} << 60;

void require(bool condition, std::string_view problem) {
  if (!condition) throw BadInput(std::format("it is corrupt: {}", problem));
}

template <auto last>
auto enum_up_to(auto stored) {
  require(static_cast<int>(stored) <= static_cast<int>(last), "a field has an unknown value");
  return static_cast<decltype(last)>(stored);
}

std::string text(capnp::Text::Reader stored) { return {stored.begin(), stored.size()}; }
Bytes bytes(capnp::Data::Reader stored) { return std::as_bytes(std::span(stored.begin(), stored.size())); }
Hash get(schema::Hash::Reader hash) { return {hash.getLow(), hash.getHigh()}; }

Range range(uint64_t address, uint64_t size) {
  require(address < address_limit && size <= address_limit - address,
          "a range lies outside the address space");
  return {Address{address}, size};
}

Region get(schema::Region::Reader in) {
  const Region region{Address{in.getAddress()}, enum_up_to<Space::outside>(in.getSpace()), in.getWidth(),
                      in.getHeight(), in.getPitch()};
  require(region.width < address_limit &&
              (region.height <= 1 ||
               (region.width <= region.pitch && region.pitch < address_limit / region.height)),
          "a region has an impossible shape");
  range(region.address.value, region.extent().size);
  return region;
}

Transfer get(schema::Copy::Transfer::Reader in) {
  Transfer transfer{get(in.getFrom()), get(in.getTo()), std::nullopt, in.getReadDuringCall()};
  require(transfer.from.width == transfer.to.width && transfer.from.height == transfer.to.height,
          "the two sides of a copy differ in shape");
  require((!transfer.from.is_outside() || transfer.to.on_device()) &&
              (!transfer.to.is_outside() || transfer.from.on_device()),
          "an opaque copy has no side on a device");
  if (in.hasSource()) transfer.source = get(in.getSource());
  return transfer;
}

LaunchAttribute get(schema::Launch::Attribute::Reader in) {
  LaunchAttribute attribute{in.getId()};
  const Bytes value = bytes(in.getValue());
  require(value.size() <= attribute.value.size(), "a launch attribute is too long");
  std::ranges::copy(value, attribute.value.begin());
  return attribute;
}

Breadcrumb get(schema::Breadcrumb::Reader in) { return {StreamId{in.getStream()}, Tick{in.getReturned()}}; }

BufferSighting get(schema::BufferSighting::Reader in) {
  return {Tick{in.getCopy()}, in.getTransfer(), enum_up_to<Sighting::received>(in.getWhat()),
          get(in.getContents())};
}

Frame get(schema::Stack::Frame::Reader in) { return {BinaryId{in.getBinary()}, in.getOffset()}; }
SourceLine get(schema::SourceLine::Reader in) {
  return {text(in.getFunction()), text(in.getFile()), in.getLine()};
}
FrameName get(schema::Stack::Name::Reader in) { return {in.getFrame(), get(in.getSource())}; }
Parameter get(schema::Kernel::Parameter::Reader in) { return {in.getOffset(), in.getSize()}; }

HostRange get(schema::HostMemory::HostRange::Reader in) {
  return {range(in.getAddress(), in.getSize()), enum_up_to<HostRange::Use::binary>(in.getUse())};
}

Range get(schema::HostWrite::Scanned::Reader in) { return range(in.getAddress(), in.getSize()); }
SavedPiece get(schema::HostWrite::Piece::Reader in) {
  return {range(in.getAddress(), 0).begin, get(in.getContents())};
}

auto get_each(auto list) {
  std::vector<decltype(get(list[0]))> items;
  items.reserve(list.size());
  for (const auto item : list) items.push_back(get(item));
  return items;
}

Alloc get(schema::Alloc::Reader in) {
  return {enum_up_to<MemoryKind::managed>(in.getKind()), range(in.getAddress(), in.getSize())};
}

Free get(schema::Free::Reader in) {
  return {enum_up_to<MemoryKind::managed>(in.getKind()), Address{in.getAddress()}, in.getUnmaps()};
}

Copy get(schema::Copy::Reader in) {
  return {get_each(in.getTransfers()), enum_up_to<CallMode::synchronous>(in.getMode()), in.getBatch(),
          SiteKey{in.getLaunchSite()}};
}

Memset get(schema::Memset::Reader in) {
  const Memset memset{get(in.getTo()), in.getValue(), in.getElementSize(),
                      enum_up_to<CallMode::synchronous>(in.getMode())};
  const uint8_t size = memset.element_size;
  require(size == 1 || size == 2 || size == 4 || (size == 8 && memset.to.bytes() == 8),
          "a memset has an impossible element");
  require(!memset.to.is_outside(), "a memset names no memory");
  return memset;
}

Launch get(schema::Launch::Reader in) {
  const Bytes arguments = bytes(in.getArguments());
  return {KernelId{in.getKernel()},
          {in.getGridX(), in.getGridY(), in.getGridZ()},
          {in.getBlockX(), in.getBlockY(), in.getBlockZ()},
          in.getSharedBytes(),
          {arguments.begin(), arguments.end()},
          get_each(in.getAttributes())};
}

HostFunctionRun get(schema::HostFunctionRun::Reader in) { return {Tick{in.getQueued()}, in.getEnded()}; }

StreamCreate get(schema::StreamCreate::Reader in) {
  return {enum_up_to<StreamKind::per_thread>(in.getKind()), in.getPriority()};
}

EventCall get(schema::EventCall::Reader in) {
  return {enum_up_to<EventCall::Action::wait>(in.getAction()), EventId{in.getEvent()}};
}

Sync get(schema::Sync::Reader in) {
  Sync sync{enum_up_to<SyncScope::context>(in.getScope())};
  for (const uint64_t event : in.getEvents()) sync.events.emplace_back(event);
  sync.basis = enum_up_to<Sync::Basis::watchdogs_query>(in.getBasis());
  return sync;
}

Global get(schema::Global::Reader in) {
  return {CodeId{in.getCode()}, text(in.getName()), range(in.getAddress(), in.getSize())};
}

SetLimit get(schema::SetLimit::Reader in) { return {in.getLimit(), in.getValue()}; }

GraphLaunch get(schema::GraphLaunch::Reader in) {
  return {GraphId{in.getGraph()}, GraphExecId{in.getExec()}, get(in.getHostCopies())};
}
HostWrite get(schema::HostWrite::Reader in) { return {get_each(in.getScanned()), get_each(in.getChanged())}; }

Block get(schema::Tensor::Reader in) {
  return {in.getFreed() ? Block::Event::freed : Block::Event::made, Pool::pytorch_rounded,
          range(in.getAddress(), in.getSize())};
}

Block get(schema::Block::Reader in) {
  return {enum_up_to<Block::Event::unknown_layout>(in.getEvent()), enum_up_to<Pool::nvtx>(in.getPool()),
          range(in.getAddress(), in.getSize()), StreamId{in.getStream()}, in.getForGraph()};
}

Body get(schema::Operation::Body::Reader in) {
  using Which = schema::Operation::Body::Which;
  switch (in.which()) {
    case Which::FAILED_CALL: return BareCall{};
    case Which::GAP: return Gap{text(in.getGap())};
    case Which::ALLOC: return get(in.getAlloc());
    case Which::FREE: return get(in.getFree());
    case Which::COPY: return get(in.getCopy());
    case Which::MEMSET: return get(in.getMemset());
    case Which::LAUNCH: return get(in.getLaunch());
    case Which::HOST_FUNCTION: return HostFunction{};
    case Which::HOST_FUNCTION_RUN: return get(in.getHostFunctionRun());
    case Which::STREAM_CREATE: return get(in.getStreamCreate());
    case Which::STREAM_DESTROY: return StreamDestroy{};
    case Which::EVENT_CALL: return get(in.getEventCall());
    case Which::SYNC: return get(in.getSync());
    case Which::GLOBAL: return get(in.getGlobal());
    case Which::SET_LIMIT: return get(in.getSetLimit());
    case Which::CONTEXT_DESTROY: return ContextDestroy{};
    case Which::GRAPH_LAUNCH: return get(in.getGraphLaunch());
    case Which::HOST_WRITE: return get(in.getHostWrite());
    case Which::TENSOR: return get(in.getTensor());
    case Which::BLOCK: return get(in.getBlock());
  }
  return Gap{"a newer culprit recorded an operation that this one does not know"};
}

// The driver refuses a call with an impossible size, and the recorder keeps it as the program made it.
Body body_of(schema::Operation::Reader in) {
  try {
    return get(in.getBody());
  } catch (const BadInput&) {
    if (in.getResult() == 0) throw;
    return BareCall{};
  }
}

StoredOperation get(schema::Operation::Reader in) {
  Operation operation{.entered = Tick{in.getEntered()},
                      .returned = Tick{in.getReturned()},
                      .nanoseconds = in.getNanoseconds(),
                      .thread = ThreadId{in.getThread()},
                      .api = ApiId{in.getApi()},
                      .stack = StackId{in.getStack()},
                      .nvtx_range = NvtxId{in.getNvtxRange()},
                      .result = Result{in.getResult()},
                      .context = ContextId{in.getContext()},
                      .stream = StreamId{in.getStream()},
                      .left_breadcrumb = in.getLeftBreadcrumb(),
                      .finished = get_each(in.getFinished()),
                      .sightings = get_each(in.getSightings()),
                      .checkpoint = get_each(in.getCheckpoint()),
                      .body = body_of(in),
                      .injected = {enum_up_to<Injection::Effect::sticky>(in.getInjected().getEffect()),
                                   text(in.getInjected().getRule())}};
  if (auto* gap = std::get_if<Gap>(&operation.body)) gap->hides_work = !in.getHidesNoWork();
  require(operation.returned.value < tick_limit, "a tick is out of range");
  require(operation.entered && operation.entered < operation.returned, "a call returns before it is entered");
  require(operation.stream || !operation.succeeded() ||
              !operation.is<Copy, Memset, Launch, HostFunction, GraphLaunch>(),
          "queued work has no stream");
  return {std::move(operation), in.getSerial()};
}

Process get(schema::Process::Reader in) {
  return {text(in.getProgram()), text(in.getHost()),   in.getPid(),      in.getStartedUnixNanoseconds(),
          in.getCudaVersion(),   text(in.getDriver()), in.getPreloaded()};
}

Context get(schema::Context::Reader in) {
  Context context{ContextId{in.getId()}, {text(in.getGpuModel()), {}, in.getComputeCapability()}};
  const auto uuid = in.getGpuUuid();
  require(uuid.size() == context.gpu.uuid.size(), "a GPU's UUID has the wrong length");
  std::copy(uuid.begin(), uuid.end(), context.gpu.uuid.begin());
  return context;
}

Api get(schema::Api::Reader in) { return {ApiId{in.getId()}, text(in.getName())}; }

Binary get(schema::Binary::Reader in) {
  const auto build_id = in.getBuildId();
  return {BinaryId{in.getId()}, text(in.getPath()), {build_id.begin(), build_id.end()}};
}

Stack get(schema::Stack::Reader in) {
  return {StackId{in.getId()}, get_each(in.getFrames()), get_each(in.getNames()), get_each(in.getManaged()),
          StackKey{in.getKey()}};
}

Code get(schema::Code::Reader in) { return {CodeId{in.getId()}, get(in.getCubin())}; }

Kernel get(schema::Kernel::Reader in) {
  return {KernelId{in.getId()}, CodeId{in.getCode()}, text(in.getName()), get_each(in.getParameters())};
}

Graph get(schema::Graph::Reader in) {
  Graph graph{GraphId{in.getId()}};
  for (const auto stored : in.getNodes()) {
    const auto work = stored.getWork();
    Operation node{.stream = StreamId{1}, .body = get(work.getBody())};
    require(is_queued(node) && !node.is<GraphLaunch, HostFunction>(),
            "a graph has a node that cannot be one");
    std::vector<uint32_t> after;
    for (const uint32_t index : stored.getAfter()) {
      require(index < graph.nodes.size(), "a graph's nodes are out of order");
      after.push_back(index);
    }
    require(stored.getCaptured() < tick_limit, "a tick is out of range");
    graph.nodes.push_back(
        {StackId{work.getStack()}, std::move(after), std::move(node.body), Tick{stored.getCaptured()}});
    require(graph.nodes.size() <= Graph::most_nodes, "a graph has too many nodes");
  }
  return graph;
}

NvtxRange get(schema::NvtxRange::Reader in) { return {NvtxId{in.getId()}, text(in.getText())}; }

Health get(schema::Health::Reader in) {
  const auto count = [](int64_t stored) {
    return stored < 0 ? std::nullopt : std::optional<uint64_t>(stored);
  };
  Health health{ContextId{in.getContext()},       text(in.getUnavailable()),   count(in.getCorrectedErrors()),
                count(in.getUncorrectedErrors()), count(in.getRetiredPages()), in.getRetirementPending()};
  if (in.getXidsWatched()) {
    health.xids.emplace();
    for (const uint32_t xid : in.getXids()) health.xids->push_back(xid);
  }
  return health;
}

std::variant<StoredOperation, Definition> get(schema::Entry::Reader in) {
  using Which = schema::Entry::Which;
  switch (in.which()) {
    case Which::OPERATION: return get(in.getOperation());
    case Which::LIVE_OBJECT: return StoredOperation{get(in.getLiveObject()).operation, 0};
    case Which::PROCESS: return get(in.getProcess());
    case Which::CONTEXT: return get(in.getContext());
    case Which::API: return get(in.getApi());
    case Which::BINARY: return get(in.getBinary());
    case Which::STACK: return get(in.getStack());
    case Which::CODE: return get(in.getCode());
    case Which::GRAPH: return get(in.getGraph());
    case Which::NVTX_RANGE: return get(in.getNvtxRange());
    case Which::ATTACHMENT:
      return Attachment{text(in.getAttachment().getName()), get(in.getAttachment().getContents())};
    case Which::HEALTH: return get(in.getHealth());
    case Which::KERNEL: return get(in.getKernel());
    case Which::HOST_MEMORY: return HostMemory{get_each(in.getHostMemory().getRanges())};
  }
  throw BadInput("it is corrupt: an entry is of an unknown kind");
}

Status get(schema::Status::Reader in) {
  Status status{in.getNanoseconds(), Tick{in.getTick()}, in.getExiting()};
  for (const auto busy : in.getStreams())
    status.streams.push_back({StreamId{busy.getStream()}, Tick{busy.getReached()}, busy.getSince()});
  for (const auto call : in.getCalls()) {
    status.calls.push_back({ThreadId{call.getThread()}, call.getSystemThread(), Tick{call.getEntered()},
                            ApiId{call.getApi()}, StackId{call.getStack()}, StreamId{call.getStream()},
                            KernelId{call.getKernel()}, call.getSince()});
  }
  return status;
}

auto read_entry(Bytes message, const auto& read) {
  const kj::ArrayPtr words(reinterpret_cast<const capnp::word*>(message.data()),
                           message.size() / sizeof(capnp::word));
  try {
    // Everything is read once, so more traversal than this means pointers that alias.
    capnp::FlatArrayMessageReader reader(words, {.traversalLimitInWords = 2 * words.size()});
    return read(reader.getRoot<schema::Entry>());
  } catch (const kj::Exception&) {
    throw BadInput("it is corrupt: a message is malformed");
  }
}

}  // namespace

std::variant<StoredOperation, Definition> decode_entry(Bytes message) {
  return read_entry(message, [](schema::Entry::Reader entry) { return get(entry); });
}

std::optional<Status> decode_status(Bytes message) {
  return read_entry(message, [](schema::Entry::Reader entry) -> std::optional<Status> {
    if (!entry.isProcess()) return std::nullopt;
    const auto process = entry.getProcess();
    return process.hasStatus() ? std::optional(get(process.getStatus())) : std::nullopt;
  });
}

}  // namespace culprit
