#include "tools/share/scrubber.h"

#include <algorithm>
#include <cstring>

#include "capture_format/data_blobs.h"
#include "capture_format/memory/span.h"

namespace culprit {

Scrubber::Scrubber(const Trace& trace, const RecordSink& sink) : trace_(trace), sink_(sink) {
  for (const Operation& operation : trace.operations) {
    if (const auto* alloc = operation.as<Alloc>(); alloc != nullptr && operation.succeeded())
      memory_.push_back(alloc->range);
    if (const auto* global = operation.as<Global>()) memory_.push_back(global->range);
  }
  memory_ = joined(std::move(memory_));
}

void Scrubber::scrub(Operation& operation) {
  for_each_data_blob(operation, [&](Hash& blob) { scrub(blob); });
  // A few bytes can be guessed from their hash.
  for (BufferSighting& sighting : operation.sightings) {
    if (sighting.what == Sighting::readback) sighting.contents = {};
  }
  scrub(operation.body);
}

void Scrubber::scrub(Definition& definition) {
  if (auto* code = std::get_if<Code>(&definition)) scrub(code->cubin);
  if (auto* graph = std::get_if<Graph>(&definition)) {
    for (GraphNode& node : graph->nodes) scrub(node.body);
  }
}

void Scrubber::scrub(Hash& blob) {
  const auto [entry, added] =
      zeros_.try_emplace(trace_.blobs.contains(blob) ? trace_.blobs.size_of(blob) : 0);
  if (added) {
    const std::vector<std::byte> bytes(entry->first);
    entry->second = hash_of(bytes);
    sink_({shared_table, RecordKind::blob, entry->second, bytes});
  }
  blob = entry->second;
}

void Scrubber::scrub(Body& body) const {
  const auto keep_only_pointers = [&](Launch& launch) {
    for (LaunchAttribute& attribute : launch.attributes) attribute.value = {};
    const std::vector<Address> words = argument_words(launch);
    std::ranges::fill(launch.arguments, std::byte{0});
    for (size_t index = 0; index < words.size(); ++index) {
      if (any_contains(memory_, words[index])) std::memcpy(&launch.arguments[8 * index], &words[index], 8);
    }
  };
  std::visit(Overloaded{
                 keep_only_pointers,
                 [](Memset& memset) { memset.value = 0; },
                 // Their bytes are all in blobs.
                 [](OneOf<Copy, GraphLaunch, HostWrite> auto&) {},
                 [](Bookkeeping auto&) {},
             },
             body);
}

}  // namespace culprit
