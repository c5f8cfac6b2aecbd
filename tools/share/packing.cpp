#include "tools/share/packing.h"

#include <algorithm>
#include <cstring>
#include <unordered_set>

#include "capture_format/compact.h"
#include "capture_format/data_blobs.h"
#include "capture_format/decode.h"
#include "capture_format/encode.h"
#include "capture_format/error.h"
#include "capture_format/units.h"
#include "replay/model/footprint_file.h"
#include "tools/check.h"

namespace culprit {
namespace {

constexpr uint64_t most_bytes_looked_at = uint64_t{64} << 20;

// Puts zeros where the user's data and code were. Sizes stay, so that the trace keeps its shape.
class Scrubber {
 public:
  Scrubber(const Trace& trace, const RecordSink& sink) : trace_(trace), sink_(sink) {
    for (const Operation& operation : trace.operations) {
      if (const auto* alloc = operation.as<Alloc>()) memory_.push_back(alloc->range);
      if (const auto* global = operation.as<Global>()) memory_.push_back(global->range);
    }
    memory_ = joined(std::move(memory_));
  }

  void scrub(Operation& operation) {
    for_each_data_blob(operation, [&](Hash& blob) { scrub(blob); });
    // A few bytes can be guessed from their hash.
    for (BufferSighting& sighting : operation.sightings) {
      if (sighting.what == Sighting::readback) sighting.contents = {};
    }
    scrub(operation.body);
  }

  void scrub(Definition& definition) {
    if (auto* code = std::get_if<Code>(&definition)) scrub(code->cubin);
    if (auto* graph = std::get_if<Graph>(&definition)) {
      for (GraphNode& node : graph->nodes) scrub(node.body);
    }
  }

 private:
  void scrub(Hash& blob) {
    const auto [entry, added] =
        zeros_.try_emplace(trace_.blobs.contains(blob) ? trace_.blobs.size_of(blob) : 0);
    if (added) {
      const std::vector<std::byte> bytes(entry->first);
      entry->second = hash_of(bytes);
      sink_({shared_table, RecordKind::blob, entry->second, bytes});
    }
    blob = entry->second;
  }

  void scrub(Body& body) const {
    if (auto* memset = std::get_if<Memset>(&body)) memset->value = 0;
    auto* launch = std::get_if<Launch>(&body);
    if (launch == nullptr) return;
    const std::vector<Address> words = argument_words(*launch);
    std::ranges::fill(launch->arguments, std::byte{0});
    for (size_t index = 0; index < words.size(); ++index) {
      if (any_contains(memory_, words[index])) std::memcpy(&launch->arguments[8 * index], &words[index], 8);
    }
  }

  const Trace& trace_;
  const RecordSink& sink_;
  std::vector<Range> memory_;
  std::map<uint64_t, Hash> zeros_;
};

void copy_records(const Trace& trace, Symbolizer& symbols, bool with_data, const RecordSink& sink) {
  Scrubber scrubber(trace, sink);
  Encoder encoder;
  BlobStore names;
  std::unordered_set<Hash> attached;
  for (const auto& [name, blob] : trace.attachments) attached.insert(blob);
  scan_records(trace.file.bytes(), [&](Record record) {
    if (record.kind != RecordKind::message) {
      const Hash name = names.add(record);
      if (with_data && (!attached.contains(name) || record.segment != shared_table)) sink(record);
      return;
    }
    auto entry = decode_entry(record.payload);
    if (auto* stored = std::get_if<StoredOperation>(&entry)) {
      if (!with_data) scrubber.scrub(stored->operation);
      record.payload = stored->serial == 0 ? encoder.live_object(stored->operation)
                                           : encoder.operation(stored->operation, stored->serial);
    } else {
      auto& definition = std::get<Definition>(entry);
      if (std::holds_alternative<Attachment>(definition)) return;
      if (const auto* stack = std::get_if<Stack>(&definition);
          stack != nullptr && trace.stacks.contains(stack->id))
        definition = symbols.named(stack->id);
      if (!with_data) scrubber.scrub(definition);
      record.payload = encoder.definition(definition);
    }
    sink(record);
  });
}

// Only small blobs are worth unpacking to leave out their zeros.
uint64_t bytes_in(const Trace& trace, const std::unordered_set<Hash>& blobs) {
  if (trace.attachment(attached_no_data)) return 0;
  uint64_t bytes = 0;
  for (const Hash blob : blobs) bytes += trace.blobs.size_of(blob);
  if (!trace.attachment(attached_minimal) || bytes > most_bytes_looked_at) return bytes;
  for (const Hash blob : blobs)
    bytes -= static_cast<uint64_t>(std::ranges::count(trace.blobs.get(blob), std::byte{0}));
  return bytes;
}

}  // namespace

void write_pack(const Model& model, Symbolizer& symbols, PackContents contents, Descriptor file) {
  const Trace& trace = model.trace();
  const bool with_data = contents.with_data && !trace.attachment(attached_no_data);
  std::map<std::string, std::string> attachments{{attached_findings, contents.findings.text()}};
  if (contents.minimal) attachments[attached_minimal] = attached_minimal;
  if (!with_data) attachments[attached_no_data] = attached_no_data;
  if (contents.footprints) {
    // All that matters of a readback's hash is whether it is the recorded one.
    for (size_t index = 0; auto& hash : contents.footprints->readbacks) {
      const Hash recorded = model.readbacks()[index++].recorded;
      if (hash && !with_data) hash = Hash{*hash == recorded ? 0U : 1U};
    }
    attachments[attached_footprints] = serialize(*contents.footprints, model);
  }
  const FileSummary summary = scan_records(trace.file.bytes(), [](const Record&) {}, {.wants_blobs = false});
  if (summary.torn)
    throw BadInput(
        std::format("{} is cut short, and a copy would hide that; send it as it is", trace.path.string()));
  const auto size = write_copy(summary, std::move(file), [&](const RecordSink& sink) {
    copy_records(trace, symbols, with_data, sink);
    Encoder encoder;
    for (const auto& [name, text] : attachments) {
      sink({shared_table, RecordKind::blob, hash_of_text(text), std::as_bytes(std::span(text))});
      sink({shared_table, RecordKind::message, {}, encoder.definition(Attachment{name, hash_of_text(text)})});
    }
  });
  if (!size) throw CannotTell("the copy could not be written; the disk may be full");
}

PackContents contents_for(const Model& model, Symbolizer& symbols, double budget_seconds,
                          std::optional<double> timeout_seconds) {
  auto saved = SavedFindings::in(model.trace());
  if (!saved || saved->findings.empty()) {
    saved =
        SavedFindings::from(check_model(model, symbols, "", timeout_seconds, deadline_for({budget_seconds})));
  }
  return {std::move(*saved), load_footprints(model), true,
          model.trace().attachment(attached_minimal).has_value()};
}

std::vector<std::string> inventory(const Trace& trace) {
  std::unordered_set<Hash> data;
  std::unordered_set<Hash> code;
  uint64_t argument_bytes = 0;
  for (const Operation& operation : trace.operations) {
    for_each_data_blob(operation, [&](Hash blob) { data.insert(blob); });
    if (const auto* launch = operation.as<Launch>()) argument_bytes += launch->arguments.size();
  }
  for (const auto& [id, module] : trace.code) code.insert(module.cubin);
  return {
      std::format("your data: {} of buffer contents", format_size(bytes_in(trace, data))),
      trace.attachment(attached_no_data)
          ? "your values: of the kernels' arguments, only those that point into GPU memory"
          : std::format(
                "your values: {} of kernels' arguments, the values of memsets, and a hash of each readback",
                format_size(argument_bytes)),
      std::format("your code: {} of GPU code", format_size(bytes_in(trace, code))),
      std::format(
          "your names: {}, {}, the paths of {}, {}, the program {}, the host {} and the GPU's UUID",
          counted(trace.kernels.size(), "kernel", "kernels"),
          counted(trace.stacks.size(), "stack with its source lines", "stacks with their source lines"),
          counted(trace.binaries.size(), "binary", "binaries"),
          counted(trace.nvtx_ranges.size(), "NVTX range", "NVTX ranges"), trace.process.program,
          trace.process.host)};
}

void add_saved(const Trace& trace, Report& report) {
  const auto saved = SavedFindings::in(trace);
  if (!saved) return;
  for (const ProvedFinding& proved : saved->findings) report.findings.push_back(proved.finding);
  sort_by_severity(report.findings);
  for (const std::string& doubt : saved->doubts) report.doubts.push_back("when it was packed: " + doubt);
  report.notes.insert(report.notes.end(), saved->notes.begin(), saved->notes.end());
  std::ranges::move(inventory(trace), std::back_inserter(report.notes));
}

}  // namespace culprit
