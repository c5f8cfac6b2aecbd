#include "tools/share/packing.h"

#include "base/error.h"
#include "capture_format/file/decode.h"
#include "capture_format/file/encode.h"
#include "diagnose/explain.h"
#include "replay/model/footprint_file.h"
#include "tools/checking.h"
#include "tools/share/inventory.h"
#include "tools/share/scrubber.h"

namespace culprit {
namespace {

void copy_records(const Trace& trace, Symbolizer& symbols, bool with_data, const RecordSink& sink) {
  Scrubber scrubber(trace, sink);
  Encoder encoder;
  BlobStore names;
  // Just what the inventory counts: a snapshot that was given up leaves pages that nothing refers to.
  std::unordered_set<Hash> wanted = data_blobs_of(trace);
  wanted.merge(code_blobs_of(trace));
  scan_records(trace.file.bytes(), [&](Record record) {
    if (record.kind != RecordKind::message) {
      if (with_data && wanted.contains(names.add(record))) sink(record);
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
      // As it is, so that it keeps its status.
      if (std::holds_alternative<Process>(definition)) return sink(record);
      if (const auto* stack = std::get_if<Stack>(&definition);
          stack != nullptr && trace.stacks.contains(stack->id))
        definition = symbols.named(stack->id);
      if (!with_data) scrubber.scrub(definition);
      record.payload = encoder.definition(definition);
    }
    sink(record);
  });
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
  if (summary.torn) throw BadInput("the trace is cut short, and a copy would hide that; send it as it is");
  const auto size = write_copy(summary, std::move(file), [&](const RecordSink& sink) {
    // The model's trace lacks what other GPUs did, and what an unfinished exchange had saved.
    copy_records(read_trace(trace.path), symbols, with_data, sink);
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
  const GpuId gpu = model.trace().part.value_or(GpuPart{}).gpu;
  if (!saved || saved->findings.empty() || saved->gpu != gpu) {
    saved = SavedFindings::from(
        worded(model.trace(), check_model(model, symbols, {}, timeout_seconds, deadline_for(budget_seconds)),
               &symbols));
    saved->gpu = gpu;
    // The receiver has it under another name.
    const std::string path = shell_word(model.trace().path.string());
    for (std::string& doubt : saved->doubts) {
      if (const size_t place = doubt.find(path); place != std::string::npos)
        doubt.replace(place, path.size(), "TRACE");
    }
  }
  return {std::move(*saved), load_footprints(model), true,
          model.trace().attachment(attached_minimal).has_value()};
}

}  // namespace culprit
