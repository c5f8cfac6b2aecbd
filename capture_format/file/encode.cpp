#include "capture_format/file/encode.h"

#include <capnp/message.h>
#include <capnp/serialize.h>
#include <trace.capnp.h>

#include <algorithm>

namespace culprit {
namespace {

constexpr size_t most_launch_forms = 256;

using BodyBuilder = schema::Operation::Body::Builder;

unsigned count_of(const auto& list) { return static_cast<unsigned>(list.size()); }
capnp::Text::Reader text(const std::string& string) { return {string.c_str(), string.size()}; }
capnp::Data::Reader data_of(const auto& bytes) {
  return {reinterpret_cast<const kj::byte*>(bytes.data()), bytes.size()};
}

void put(schema::Hash::Builder out, Hash hash) {
  out.setLow(hash.low);
  out.setHigh(hash.high);
}

void put(schema::Region::Builder out, const Region& region) {
  out.setAddress(region.address.value);
  out.setSpace(static_cast<schema::Region::Space>(region.space));
  out.setWidth(region.width);
  out.setHeight(region.height);
  out.setPitch(region.pitch);
}

void put(schema::Copy::Transfer::Builder out, const Transfer& transfer) {
  put(out.initFrom(), transfer.from);
  put(out.initTo(), transfer.to);
  if (transfer.source) put(out.initSource(), *transfer.source);
  out.setReadDuringCall(transfer.read_during_call);
}

void put(schema::Launch::Attribute::Builder out, const LaunchAttribute& attribute) {
  out.setId(attribute.id);
  out.setValue(data_of(attribute.value));
}

void put(schema::Breadcrumb::Builder out, Breadcrumb crumb) {
  out.setStream(crumb.stream.value);
  out.setReturned(crumb.returned.value);
}

void put(schema::BufferSighting::Builder out, const BufferSighting& sighting) {
  out.setCopy(sighting.copy.value);
  out.setTransfer(sighting.transfer);
  out.setWhat(static_cast<schema::BufferSighting::What>(sighting.what));
  put(out.initContents(), sighting.contents);
}

void put(schema::Stack::Frame::Builder out, Frame frame) {
  out.setBinary(frame.binary.value);
  out.setOffset(frame.offset);
}

void put(schema::SourceLine::Builder out, const SourceLine& source) {
  out.setFunction(text(source.function));
  out.setFile(text(source.file));
  out.setLine(source.line);
}

void put(schema::Stack::Name::Builder out, const FrameName& name) {
  out.setFrame(name.frame);
  put(out.initSource(), name.source);
}

void put(schema::Kernel::Parameter::Builder out, Parameter parameter) {
  out.setOffset(parameter.offset);
  out.setSize(parameter.size);
}

void put(schema::HostMemory::HostRange::Builder out, const HostRange& host) {
  out.setAddress(host.range.begin.value);
  out.setSize(host.range.size);
  out.setUse(static_cast<schema::HostMemory::Use>(host.use));
}

void put(schema::HostWrite::Scanned::Builder out, Range scanned) {
  out.setAddress(scanned.begin.value);
  out.setSize(scanned.size);
}

void put(schema::HostWrite::Piece::Builder out, const SavedPiece& piece) {
  out.setAddress(piece.address.value);
  put(out.initContents(), piece.contents);
}

void put(schema::Status::BusyStream::Builder out, const BusyStream& busy) {
  out.setStream(busy.stream.value);
  out.setReached(busy.reached.value);
  out.setSince(busy.since);
}

void put(schema::Status::OpenCall::Builder out, const OpenCall& call) {
  out.setThread(call.thread.value);
  out.setSystemThread(call.system_thread);
  out.setEntered(call.entered.value);
  out.setApi(call.api.value);
  out.setStack(call.stack.value);
  out.setStream(call.stream.value);
  out.setKernel(call.kernel.value);
  out.setSince(call.since);
}

void put_each(auto out, const auto& items) {
  for (unsigned index = 0; index < out.size(); ++index) put(out[index], items[index]);
}

void put(BodyBuilder body, const BareCall&) { body.setFailedCall(); }
void put(BodyBuilder body, const Gap& gap) { body.setGap(text(gap.reason)); }
void put(BodyBuilder body, const HostFunction&) { body.setHostFunction(); }
void put(BodyBuilder body, const StreamDestroy&) { body.setStreamDestroy(); }
void put(BodyBuilder body, const ContextDestroy&) { body.setContextDestroy(); }

void put(BodyBuilder body, const Alloc& alloc) {
  auto out = body.initAlloc();
  out.setKind(static_cast<schema::MemoryKind>(alloc.kind));
  out.setAddress(alloc.range.begin.value);
  out.setSize(alloc.range.size);
}

void put(BodyBuilder body, const Free& free) {
  auto out = body.initFree();
  out.setUnmaps(free.unmaps);
  out.setKind(static_cast<schema::MemoryKind>(free.kind));
  out.setAddress(free.address.value);
}

void put(schema::Copy::Builder out, const Copy& copy) {
  put_each(out.initTransfers(count_of(copy.transfers)), copy.transfers);
  out.setMode(static_cast<schema::CallMode>(copy.mode));
  out.setBatch(copy.batch);
  out.setLaunchSite(copy.launch_site.value);
}

void put(BodyBuilder body, const Copy& copy) { put(body.initCopy(), copy); }

void put(BodyBuilder body, const GraphLaunch& launch) {
  auto out = body.initGraphLaunch();
  out.setGraph(launch.graph.value);
  out.setExec(launch.exec.value);
  put(out.initHostCopies(), launch.host_copies);
}

void put(BodyBuilder body, const HostWrite& write) {
  auto out = body.initHostWrite();
  put_each(out.initScanned(count_of(write.scanned)), write.scanned);
  put_each(out.initChanged(count_of(write.changed)), write.changed);
}

void put(BodyBuilder body, const Block& block) {
  auto out = body.initBlock();
  out.setEvent(static_cast<schema::Block::Event>(block.event));
  out.setPool(static_cast<schema::Block::Pool>(block.pool));
  out.setAddress(block.range.begin.value);
  out.setSize(block.range.size);
  out.setStream(block.stream.value);
  out.setForGraph(block.for_graph);
}

void put(BodyBuilder body, const Memset& memset) {
  auto out = body.initMemset();
  put(out.initTo(), memset.to);
  out.setValue(memset.value);
  out.setElementSize(memset.element_size);
  out.setMode(static_cast<schema::CallMode>(memset.mode));
}

void put_numbers(schema::Launch::Builder out, const Launch& launch) {
  out.setKernel(launch.kernel.value);
  out.setGridX(launch.grid[0]);
  out.setGridY(launch.grid[1]);
  out.setGridZ(launch.grid[2]);
  out.setBlockX(launch.block[0]);
  out.setBlockY(launch.block[1]);
  out.setBlockZ(launch.block[2]);
  out.setSharedBytes(launch.shared_bytes);
}

void put(BodyBuilder body, const Launch& launch) {
  auto out = body.initLaunch();
  put_numbers(out, launch);
  out.setArguments(data_of(launch.arguments));
  if (!launch.attributes.empty()) {
    put_each(out.initAttributes(count_of(launch.attributes)), launch.attributes);
  }
}

void put(BodyBuilder body, const HostFunctionRun& run) {
  auto out = body.initHostFunctionRun();
  out.setQueued(run.queued.value);
  out.setEnded(run.ended);
}

void put(BodyBuilder body, const StreamCreate& create) {
  auto out = body.initStreamCreate();
  out.setKind(static_cast<schema::StreamCreate::Kind>(create.kind));
  out.setPriority(create.priority);
}

void put(BodyBuilder body, const EventCall& call) {
  auto out = body.initEventCall();
  out.setAction(static_cast<schema::EventCall::Action>(call.action));
  out.setEvent(call.event.value);
}

void put(BodyBuilder body, const Sync& sync) {
  auto out = body.initSync();
  out.setScope(static_cast<schema::Sync::Scope>(sync.scope));
  out.setBasis(static_cast<schema::Sync::Basis>(sync.basis));
  auto events = out.initEvents(count_of(sync.events));
  for (unsigned index = 0; index < events.size(); ++index) events.set(index, sync.events[index].value);
}

void put(BodyBuilder body, const Global& global) {
  auto out = body.initGlobal();
  out.setCode(global.code.value);
  out.setName(text(global.name));
  out.setAddress(global.range.begin.value);
  out.setSize(global.range.size);
}

void put(BodyBuilder body, const SetLimit& limit) {
  auto out = body.initSetLimit();
  out.setLimit(limit.limit);
  out.setValue(limit.value);
}

void put_numbers(schema::Operation::Builder out, const Operation& operation, uint64_t serial) {
  out.setSerial(serial);
  out.setEntered(operation.entered.value);
  out.setReturned(operation.returned.value);
  out.setNanoseconds(operation.nanoseconds);
  out.setThread(operation.thread.value);
  out.setApi(operation.api.value);
  out.setStack(operation.stack.value);
  out.setNvtxRange(operation.nvtx_range.value);
  out.setResult(operation.result.value);
  out.setContext(operation.context.value);
  out.setStream(operation.stream.value);
  out.setLeftBreadcrumb(operation.left_breadcrumb);
}

void put(schema::Operation::Builder out, const Operation& operation, uint64_t serial) {
  put_numbers(out, operation, serial);
  if (!operation.finished.empty()) {
    put_each(out.initFinished(count_of(operation.finished)), operation.finished);
  }
  if (!operation.checkpoint.empty())
    put_each(out.initCheckpoint(count_of(operation.checkpoint)), operation.checkpoint);
  if (!operation.sightings.empty()) {
    put_each(out.initSightings(count_of(operation.sightings)), operation.sightings);
  }
  if (operation.injected) {
    auto injected = out.initInjected();
    injected.setEffect(static_cast<schema::Injection::Effect>(operation.injected.effect));
    injected.setRule(text(operation.injected.rule));
  }
  if (const auto* gap = operation.as<Gap>()) out.setHidesNoWork(!gap->hides_work);
  std::visit([&](const auto& body) { put(out.getBody(), body); }, operation.body);
}

void put(schema::Entry::Builder entry, const Process& process) {
  auto out = entry.initProcess();
  out.setProgram(text(process.program));
  out.setHost(text(process.host));
  out.setPid(process.pid);
  out.setStartedUnixNanoseconds(process.started_unix_nanoseconds);
  out.setCudaVersion(process.cuda_version);
  out.setDriver(text(process.driver));
  out.setPreloaded(process.preloaded);
}

void put(schema::Status::Builder out, const Status& status) {
  out.setNanoseconds(status.nanoseconds);
  out.setTick(status.tick.value);
  out.setExiting(status.exiting);
  put_each(out.initStreams(count_of(status.streams)), status.streams);
  put_each(out.initCalls(count_of(status.calls)), status.calls);
}

void put(schema::Entry::Builder entry, const Context& context) {
  auto out = entry.initContext();
  out.setId(context.id.value);
  out.setGpuModel(text(context.gpu.model));
  out.setGpuUuid(data_of(context.gpu.uuid));
  out.setComputeCapability(context.gpu.compute_capability);
}

void put(schema::Entry::Builder entry, const Api& api) {
  auto out = entry.initApi();
  out.setId(api.id.value);
  out.setName(text(api.name));
}

void put(schema::Entry::Builder entry, const Binary& binary) {
  auto out = entry.initBinary();
  out.setId(binary.id.value);
  out.setPath(text(binary.path));
  out.setBuildId(data_of(binary.build_id));
}

void put(schema::Entry::Builder entry, const Stack& stack) {
  auto out = entry.initStack();
  out.setId(stack.id.value);
  put_each(out.initFrames(count_of(stack.frames)), stack.frames);
  put_each(out.initNames(count_of(stack.names)), stack.names);
  put_each(out.initManaged(count_of(stack.managed)), stack.managed);
  out.setKey(stack.key.value);
}

void put(schema::Entry::Builder entry, const Code& code) {
  auto out = entry.initCode();
  out.setId(code.id.value);
  put(out.initCubin(), code.cubin);
}

void put(schema::Entry::Builder entry, const Kernel& kernel) {
  auto out = entry.initKernel();
  out.setId(kernel.id.value);
  out.setCode(kernel.code.value);
  out.setName(text(kernel.name));
  put_each(out.initParameters(count_of(kernel.parameters)), kernel.parameters);
}

void put(schema::Entry::Builder entry, const Graph& graph) {
  auto out = entry.initGraph();
  out.setId(graph.id.value);
  auto nodes = out.initNodes(count_of(graph.nodes));
  for (unsigned index = 0; const GraphNode& node : graph.nodes) {
    auto stored = nodes[index++];
    stored.setAfter(kj::arrayPtr(node.after.data(), node.after.size()));
    stored.setCaptured(node.captured.value);
    auto work = stored.initWork();
    work.setStack(node.stack.value);
    std::visit([&](const auto& body) { put(work.getBody(), body); }, node.body);
  }
}

void put(schema::Entry::Builder entry, const NvtxRange& range) {
  auto out = entry.initNvtxRange();
  out.setId(range.id.value);
  out.setText(text(range.text));
}

void put(schema::Entry::Builder entry, const HostMemory& memory) {
  put_each(entry.initHostMemory().initRanges(count_of(memory.ranges)), memory.ranges);
}

void put(schema::Entry::Builder entry, const Attachment& attachment) {
  auto out = entry.initAttachment();
  out.setName(text(attachment.name));
  put(out.initContents(), attachment.contents);
}

void put(schema::Entry::Builder entry, const Health& health) {
  const auto count = [](std::optional<uint64_t> known) { return known ? static_cast<int64_t>(*known) : -1; };
  auto out = entry.initHealth();
  out.setContext(health.context.value);
  out.setUnavailable(text(health.unavailable));
  out.setCorrectedErrors(count(health.corrected_errors));
  out.setUncorrectedErrors(count(health.uncorrected_errors));
  out.setRetiredPages(count(health.retired_pages));
  out.setRetirementPending(health.retirement_pending);
  out.setXidsWatched(health.xids.has_value());
  if (health.xids) out.setXids(kj::arrayPtr(health.xids->data(), health.xids->size()));
}

}  // namespace

// A launch's message, laid out once and filled in again for each launch of the same shape.
class Encoder::LaunchForm {
 public:
  // Nothing for a launch too unusual to be worth a form.
  static std::optional<uint64_t> shape_of(const Operation& operation, const Launch& launch) {
    const bool usual = operation.sightings.empty() && operation.checkpoint.empty() && !operation.injected &&
                       launch.attributes.empty() && operation.finished.size() <= most_breadcrumbs &&
                       launch.arguments.size() <= most_argument_bytes;
    return usual ? std::optional(launch.arguments.size() * (most_breadcrumbs + 1) + operation.finished.size())
                 : std::nullopt;
  }

  LaunchForm(const Operation& operation, const Launch& launch)
      : words_(words_besides_arguments + launch.arguments.size() / sizeof(uint64_t)),
        builder_(kj::arrayPtr(reinterpret_cast<capnp::word*>(words_.data() + 1), words_.size() - 1)),
        operation_(builder_.initRoot<schema::Entry>().initOperation()),
        launch_(operation_.getBody().initLaunch()),
        arguments_(launch_.initArguments(count_of(launch.arguments))) {
    if (!operation.finished.empty()) finished_ = operation_.initFinished(count_of(operation.finished));
    // The table of one segment.
    words_.front() = uint64_t{builder_.getSegmentsForOutput()[0].size()} << 32;
  }

  Bytes fill(const Operation& operation, const Launch& launch, uint64_t serial) {
    put_numbers(operation_, operation, serial);
    put_numbers(launch_, launch);
    put_each(finished_, operation.finished);
    std::ranges::copy(launch.arguments, reinterpret_cast<std::byte*>(arguments_.begin()));
    return std::as_bytes(std::span(words_).first(1 + (words_.front() >> 32)));
  }

 private:
  static constexpr size_t most_breadcrumbs = 3;
  static constexpr size_t most_argument_bytes = 4096;
  static constexpr size_t words_besides_arguments = 48;

  std::vector<uint64_t> words_;
  capnp::FlatMessageBuilder builder_;
  schema::Operation::Builder operation_;
  schema::Launch::Builder launch_;
  capnp::Data::Builder arguments_;
  capnp::List<schema::Breadcrumb>::Builder finished_;
};

Encoder::Encoder() = default;
Encoder::Encoder(Encoder&&) noexcept = default;
Encoder::~Encoder() = default;

template <class Fill>
Bytes Encoder::encode(const Fill& fill) {
  capnp::MallocMessageBuilder builder(
      kj::arrayPtr(reinterpret_cast<capnp::word*>(first_segment_.data()), first_segment_.size()));
  fill(builder.initRoot<schema::Entry>());
  message_.resize(capnp::computeSerializedSizeInWords(builder) * sizeof(capnp::word));
  kj::ArrayOutputStream out(kj::arrayPtr(reinterpret_cast<kj::byte*>(message_.data()), message_.size()));
  capnp::writeMessage(out, builder);
  return message_;
}

Encoder::LaunchForm& Encoder::form_for(uint64_t shape, const Operation& operation, const Launch& launch) {
  return **recent_forms_.get(shape, shape, forms_version_, [&] {
    if (launch_forms_.size() > most_launch_forms) {
      launch_forms_.clear();
      ++forms_version_;
    }
    std::unique_ptr<LaunchForm>& form = launch_forms_[shape];
    if (!form) form = std::make_unique<LaunchForm>(operation, launch);
    return std::optional(form.get());
  });
}

Bytes Encoder::operation(const Operation& operation, uint64_t serial) {
  const auto* launch = operation.as<Launch>();
  if (const auto shape = launch != nullptr ? LaunchForm::shape_of(operation, *launch) : std::nullopt) {
    return form_for(*shape, operation, *launch).fill(operation, *launch, serial);
  }
  return encode([&](schema::Entry::Builder entry) { put(entry.initOperation(), operation, serial); });
}

Bytes Encoder::live_object(const Operation& creation) {
  return encode([&](schema::Entry::Builder entry) { put(entry.initLiveObject(), creation, 0); });
}

Bytes Encoder::status(const Process& process, const Status& status) {
  return encode([&](schema::Entry::Builder entry) {
    put(entry, process);
    put(entry.getProcess().initStatus(), status);
  });
}

Bytes Encoder::definition(const Definition& definition) {
  return encode([&](schema::Entry::Builder entry) {
    std::visit([&](const auto& defined) { put(entry, defined); }, definition);
  });
}

}  // namespace culprit
