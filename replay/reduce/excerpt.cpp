#include "replay/reduce/excerpt.h"

#include <ranges>

#include "base/error.h"
#include "capture_format/data_blobs.h"
#include "capture_format/file/trace_writer.h"

namespace culprit {
namespace {

constexpr uint64_t blob_spacing = uint64_t{1} << 40;
// Each piece that is tried costs a check.
constexpr uint64_t most_pieces = 16;
constexpr uint64_t smallest_piece = 64;
constexpr StreamId own_stream{1};

std::string text_of(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

// Bytes that lie between those that are read are the user's, and are not needed.
std::string only_read(std::string_view contents, Range range, const SpanMap<bool>& read) {
  std::string kept(contents.size(), '\0');
  read.for_each({range}, [&](const Span& part, bool) {
    for (Address byte = part.range.begin; byte < part.range.end(); byte = byte + 1) {
      if ((part.mask >> byte.value % Span::period & 1) != 0)
        kept[byte - range.begin] = contents[byte - range.begin];
    }
  });
  return kept;
}

// Writes each definition that an operation needs, once.
class Definer {
 public:
  Definer(const Trace& trace, TraceWriter& writer, const std::function<Stack(StackId)>& named)
      : trace_(trace), writer_(writer), named_(named) {}

  void define_for(const Operation& operation) {
    define(trace_.contexts, operation.context, contexts_);
    define(trace_.apis, operation.api, apis_);
    define(trace_.nvtx_ranges, operation.nvtx_range, ranges_);
    if (operation.stack && stacks_.insert(operation.stack).second) {
      const Stack stack = named_(operation.stack);
      for (const Frame frame : stack.frames) define(trace_.binaries, frame.binary, binaries_);
      writer_.define(stack);
    }
    if (const auto* global = operation.as<Global>()) define_code(global->code);
    if (const auto* launch = operation.as<Launch>()) {
      define_code(trace_.kernels.at(launch->kernel).code);
      define(trace_.kernels, launch->kernel, kernels_);
    }
  }

 private:
  template <class Id>
  void define(const auto& table, Id id, std::set<Id>& done) {
    if (id && done.insert(id).second) writer_.define(table.at(id));
  }

  void define_code(CodeId id) {
    if (code_.insert(id).second) writer_.define_code(id, trace_.blobs.get(trace_.code.at(id).cubin));
  }

  const Trace& trace_;
  TraceWriter& writer_;
  const std::function<Stack(StackId)>& named_;
  std::set<ContextId> contexts_;
  std::set<ApiId> apis_;
  std::set<NvtxId> ranges_;
  std::set<StackId> stacks_;
  std::set<BinaryId> binaries_;
  std::set<KernelId> kernels_;
  std::set<CodeId> code_;
};

}  // namespace

Excerpt::Excerpt(const Model& model, const Footprints& footprints, const Slice& slice,
                 std::span<const OpId> work, const Inputs& inputs, std::string_view peeked)
    : model_(&model), footprints_(&footprints), context_(model.trace()[slice.start].context) {
  // A race that only luck hid in the recording would be gone if that luck became a wait.
  const bool is_hidden = model.precedence().ordered(slice.needed.front(), slice.needed.back());
  order_ = is_hidden ? &model.guarantees() : &model.precedence();
  std::set<OpId> kept = choose_setting(slice, work);
  kept.insert(work.begin(), work.end());
  bool restored = false;
  for (const OpId id : kept) {
    const Operation& original = model.trace()[id];
    if (id >= slice.start && !std::exchange(restored, true)) restore(inputs, peeked);
    // What is folded away is finished by then, unless the finding is about its not being so.
    if (id < slice.start && !slice.setting.contains(id)) {
      add_own(original).stream = {};
      continue;
    }
    if (is_queued(original)) order_after_earlier(original);
    is_work(original) || original.is<HostWrite>() ? add_work(original) : void(add_own(original));
  }
  for (auto& [free, sources] : frees_) add_own(model.trace()[free]).sightings = std::move(sources);
  Operation& sync = add(Sync{SyncScope::context});
  sync.sightings = std::move(sightings_);
  sync.stack = witness_;
  read_back(slice.needed);
}

Operation& Excerpt::add(Body body, StreamId stream) {
  ticks_ += 2;
  return operations_.emplace_back(Operation{.entered = Tick{ticks_ - 1},
                                            .returned = Tick{ticks_},
                                            .thread = ThreadId{1},
                                            .context = context_,
                                            .stream = stream,
                                            .body = std::move(body)});
}

Operation& Excerpt::add_own(const Operation& original) {
  Operation& operation = add(original.body, original.stream);
  operation.api = original.api;
  operation.stack = original.stack;
  operation.nvtx_range = original.nvtx_range;
  return operation;
}

Hash Excerpt::add_data(std::string bytes) {
  data_.push_back(std::move(bytes));
  return {data_.size() - 1};
}

std::set<OpId> Excerpt::choose_setting(const Slice& slice, std::span<const OpId> work) const {
  const Trace& trace = model_->trace();
  std::set<OpId> setting = slice.setting;
  const OpId last = std::max(work.back(), setting.empty() ? OpId{} : *setting.rbegin());
  const MemoryTimeline& memory = model_->memory();
  for (const Operation& operation : model_->operations().first(last.value)) {
    if (!model_->runs(operation.id)) continue;
    const auto use = [&](Range range) {
      for (const Tenants* tenants : {&memory.allocations(), &memory.blocks(), &memory.variables()}) {
        for (const Holding held : tenants->before(operation.id).last_within(range))
          setting.insert(held.owner->made_by);
      }
    };
    if (operation.is<SetLimit>()) setting.insert(operation.id);
    if (const auto* free = operation.as<Free>(); free != nullptr && setting.contains(operation.id))
      use({free->address, 1});
    if (std::ranges::binary_search(work, operation.id)) {
      for (const Access& access : footprints_->accesses_of(*model_, operation)) use(access.span.range);
      const auto* launch = operation.as<Launch>();
      for (const Address word : launch != nullptr ? argument_words(*launch) : std::vector<Address>{}) {
        if (word.value < UINT64_MAX) use({word, 1});
      }
    }
  }
  for (const OpId made : std::set(setting)) {
    const Allocation* allocation = memory.made_by(made);
    const OpId end = allocation != nullptr ? allocation->ended_by : OpId{};
    if (end && end <= last && model_->runs(end) && trace[end].is<Free, Block>()) setting.insert(end);
  }
  return setting;
}

void Excerpt::restore(const Inputs& inputs, std::string_view peeked) {
  Copy upload;
  HostWrite write;
  for (const Range range : inputs.ranges) {
    const std::string contents = only_read(peeked.substr(0, range.size), range, inputs.bytes);
    peeked.remove_prefix(range.size);
    if (!model_->host_can_write_at(range.begin)) {
      upload.transfers.push_back({{{}, Space::pageable, range.size},
                                  {range.begin, Space::device, range.size},
                                  add_data(contents),
                                  true});
      continue;
    }
    write.scanned.push_back(range);
    for (uint64_t offset = 0; offset < range.size; offset += host_page_size) {
      write.changed.push_back({range.begin + offset, add_data(contents.substr(offset, host_page_size))});
    }
  }
  if (!write.changed.empty()) add(std::move(write));
  if (upload.transfers.empty()) return;
  add(std::move(upload), own_stream);
  add(Sync{SyncScope::stream}, own_stream);
}

// However the program ordered two operations, an event does it here.
void Excerpt::order_after_earlier(const Operation& original) {
  for (const auto& [stream, earlier] : kept_) {
    const auto unordered =
        std::ranges::partition_point(earlier, [&](OpId id) { return order_->ordered(id, original.id); });
    if (stream == original.stream || unordered == earlier.begin()) continue;
    const OpId leader = *std::prev(unordered);
    if (std::exchange(waits_[{original.stream, stream}], leader) == leader) continue;
    const EventId event{new_ticks_.at(leader).value};
    add(EventCall{EventCall::Action::wait, event}, original.stream);
  }
  kept_[original.stream].push_back(original.id);
  new_ticks_[original.id] = Tick{ticks_ + 1};
}

void Excerpt::add_work(const Operation& original) {
  const Trace& trace = model_->trace();
  Operation& operation = add_own(original);
  operation.left_breadcrumb = is_work(operation);
  if (operation.is<HostWrite>())
    for_each_data_blob(operation, [&](Hash& blob) { blob = add_data(text_of(trace.blobs.get(blob))); });
  auto* copy = std::get_if<Copy>(&operation.body);
  for (uint32_t index = 0; copy != nullptr && index < copy->transfers.size(); ++index) {
    Transfer& transfer = copy->transfers[index];
    if (transfer.source) {
      transfer.source = add_data(text_of(
          trace.blobs.get(model_->host_sources().bytes_for(original, index).value_or(*transfer.source))));
    } else if (!transfer.to.is_replayed()) {
      sightings_.push_back({operation.entered, index, Sighting::readback});
    }
    const auto change = model_->host_sources().changes().find({original.id, index});
    if (change == model_->host_sources().changes().end()) continue;
    const std::optional<Hash>& later = change->second.later_bytes;
    const BufferSighting sighting{operation.entered, index, change->second.seen,
                                  later ? add_data(text_of(trace.blobs.get(*later))) : Hash{}};
    if (sighting.what == Sighting::freed_source) {
      frees_[change->second.witness].push_back(sighting);
    } else {
      witness_ = trace[change->second.witness].stack;
      sightings_.push_back(sighting);
    }
  }
}

void Excerpt::read_back(std::span<const OpId> work) {
  std::vector<Operation> numbered = operations_;
  for (Operation& operation : numbered) operation.id = OpId{operation.entered.value};
  const MemoryTimeline memory(numbered);
  const Tenants::View at_the_end = memory.allocations().before(OpId{ticks_});
  std::map<Address, Range> written;
  for (const OpId id : work) {
    for (const Access& access : footprints_->accesses_of(*model_, model_->trace()[id])) {
      for (const Holding allocation : at_the_end.live_within(access.span.range)) {
        const auto inside = intersection(access.span, {allocation.range});
        if (!inside || !writes(access.kind)) continue;
        Range& hull = written.try_emplace(allocation.range.begin, inside->range).first->second;
        const Address begin = std::min(hull.begin, inside->range.begin);
        hull = {begin, std::max(hull.end(), inside->range.end()) - begin};
      }
    }
  }
  if (written.empty()) return;
  Operation& operation = add(Copy{}, own_stream);
  for (uint32_t index = 0; const auto& [allocation, range] : written) {
    std::get<Copy>(operation.body)
        .transfers.push_back({{range.begin, Space::device, range.size}, {{}, Space::pageable, range.size}});
    operation.sightings.push_back({operation.entered, index++, Sighting::readback});
  }
}

std::vector<Range> Excerpt::pieces_of_data() const {
  uint64_t total = 0;
  for (const std::string& bytes : data_) total += bytes.size();
  const uint64_t size = std::max(smallest_piece, (total + most_pieces - 1) / most_pieces);
  std::vector<Range> pieces;
  for (uint64_t index = 0; index < data_.size(); ++index) {
    for (uint64_t offset = 0; offset < data_[index].size(); offset += size) {
      const std::string_view piece = std::string_view(data_[index]).substr(offset, size);
      if (piece.find_first_not_of('\0') != std::string_view::npos)
        pieces.push_back({Address{index * blob_spacing + offset}, piece.size()});
    }
  }
  return pieces;
}

void Excerpt::keep_data(std::span<const Range> pieces) {
  const std::vector<std::string> all = data_;
  for (std::string& bytes : data_) std::ranges::fill(bytes, '\0');
  for (const auto [address, size] : pieces) {
    const uint64_t index = address.value / blob_spacing;
    const uint64_t offset = address.value % blob_spacing;
    data_[index].replace(offset, size, all[index], offset, size);
  }
}

void Excerpt::take_as_recorded(const Model& written, const Outcome& control) {
  std::map<std::pair<Tick, uint32_t>, Hash> hashes;
  for (size_t index = 0; const Readback& readback : written.readbacks()) {
    hashes[{Tick{written.trace()[readback.copy].entered.value / 2}, readback.transfer}] =
        control.readbacks[index++].value_or(Hash{});
  }
  for (Operation& operation : operations_) {
    for (BufferSighting& sighting : operation.sightings) {
      if (sighting.what == Sighting::readback) sighting.contents = hashes[{sighting.copy, sighting.transfer}];
    }
  }
  if (!control.fault || control.running.empty()) return;
  const Tick faulted{written.trace()[control.running.front()].entered.value / 2};
  std::erase_if(operations_, [&](const Operation& operation) { return operation.entered > faulted; });
  std::vector<Breadcrumb> finished;
  for (const Operation& operation : operations_) {
    if (operation.left_breadcrumb && operation.entered < faulted)
      finished.push_back({operation.stream, operation.returned});
  }
  Operation& surfaced = add(Sync{SyncScope::context});
  surfaced.result = control.fault;
  surfaced.finished = std::move(finished);
}

void Excerpt::write(Descriptor file, TraceId id, const std::function<Stack(StackId)>& named) const {
  constexpr uint64_t no_limit = uint64_t{1} << 38;
  TraceWriter writer(std::move(file), id, {no_limit, Mode::full, no_limit, no_limit});
  writer.define(model_->trace().process);
  Definer definer(model_->trace(), writer, named);
  TraceWriter::Appender appender(writer);
  std::set<EventId> awaited;
  for (const Operation& operation : operations_) {
    if (const auto* wait = operation.as<EventCall>()) awaited.insert(wait->event);
  }
  // An event is named after the operation that it follows, and is recorded only if something waits for it.
  // Ticks double to make room for that.
  const auto spread = [](Tick& tick) { tick.value *= 2; };
  for (Operation operation : operations_) {
    const EventId event{operation.entered.value};
    spread(operation.entered);
    operation.returned = Tick{operation.entered.value + 1};
    for (BufferSighting& sighting : operation.sightings) spread(sighting.copy);
    for (Breadcrumb& crumb : operation.finished) crumb.returned = Tick{2 * crumb.returned.value - 1};
    for_each_data_blob(operation,
                       [&](Hash& name) { name = appender.save(std::as_bytes(std::span(data_[name.low]))); });
    definer.define_for(operation);
    appender.append(operation);
    if (!awaited.contains(event)) continue;
    appender.append({.entered = Tick{operation.returned.value + 1},
                     .returned = Tick{operation.returned.value + 2},
                     .thread = operation.thread,
                     .context = context_,
                     .stream = operation.stream,
                     .body = EventCall{EventCall::Action::record, event}});
  }
  if (!writer.saves_data()) throw CannotTell("the disk is full");
}

}  // namespace culprit
