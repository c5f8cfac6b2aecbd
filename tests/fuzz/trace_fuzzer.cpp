// Any file is either a trace or BadInput, and all that needs no GPU works on any trace within the limits.

#include <sys/mman.h>

#include <cstring>

#include "base/error.h"
#include "diagnose/describe.h"
#include "diagnose/explain.h"
#include "replay/analysis/analysis.h"
#include "replay/model/footprint_file.h"
#include "replay/model/schedule.h"
#include "replay/prove/findings.h"
#include "report/text_report.h"
#include "tools/share/inventory.h"

namespace culprit {
namespace {

// Changes a header in place, wherever it lies. False if the bytes end first.
template <class Header>
bool edit(std::span<std::byte> bytes, uint64_t offset, const auto& change) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(Header)) return false;
  Header header;
  std::memcpy(&header, &bytes[offset], sizeof header);
  const bool goes_on = change(header, bytes.subspan(offset + sizeof header));
  std::memcpy(&bytes[offset], &header, sizeof header);
  return goes_on;
}

void seal(GuardedSize& size, uint64_t owner) { size = GuardedSize::of(size.size(), owner); }

void seal_records(std::span<std::byte> records) {
  uint64_t offset = 0;
  while (edit<RecordHeader>(records, offset, [&](RecordHeader& record, Bytes rest) {
    if (record.size > rest.size()) return false;
    record.checksum = hash_of(rest.first(record.size));
    offset += record_footprint(record.size);
    return true;
  })) {
  }
}

void seal_chunks(std::span<std::byte> chunks, bool in_ring) {
  uint64_t offset = 0;
  while (edit<ChunkHeader>(chunks, offset, [&](ChunkHeader& chunk, std::span<std::byte> rest) {
    seal(chunk.committed, chunk.owner());
    if (chunk.segment != holds_ring) {
      seal_records(rest.first(std::min(chunk.committed.size(), rest.size())));
    } else if (!in_ring) {
      edit<RingHeader>(rest, 0, [&](RingHeader& ring, std::span<std::byte> space) {
        seal(ring.tail, chunk.owner());
        seal(ring.head, chunk.owner());
        seal_chunks(space, true);
        return true;
      });
    }
    offset += chunk.capacity;
    return chunk.capacity >= sizeof chunk && chunk.capacity <= rest.size();
  })) {
  }
}

// Mends the check bits, as a forger would, or no change would get past them.
void seal_file(std::span<std::byte> file) {
  edit<FileHeader>(file, 0, [](FileHeader& header, std::span<std::byte> chunks) {
    seal(header.end, header.owner());
    if (header.start.word != 0) seal(header.start, header.owner());
    if (header.padding == 0) seal_chunks(chunks, false);
    return true;
  });
}

void use(const std::filesystem::path& path) {
  const Model model(read_trace(path));
  const Trace& trace = model.trace();
  for (const Operation& operation : trace.operations) {
    headline(trace, operation);
    details(trace, operation);
  }
  Ledger ledger = explain(trace);
  add_saved(trace, ledger);
  schedule(model, {.order = Order::seeded, .seed = 1});
  if (const auto footprints = load_footprints(model)) {
    for (const SuspectGroup& group : analyze(model, *footprints).suspects)
      ledger.entries.emplace_back(entry_for(trace, group.instances.front(), 1)).resolution =
          proof::Observed{};
  }
  Symbolizer symbols(trace, {});
  text_report(trace, symbols, worded(trace, ledger));
}

}  // namespace
}  // namespace culprit

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const culprit::Bytes input = std::as_bytes(std::span(data, size));
  std::vector bytes(input.begin(), input.end());
  culprit::seal_file(bytes);
  const culprit::Descriptor file(memfd_create("trace", 0));
  if (write(file.get(), bytes.data(), size) < 0) std::abort();
  try {
    culprit::use(std::format("/proc/self/fd/{}", file.get()));
  } catch (const culprit::BadInput&) {
    return 0;
  } catch (const culprit::CannotTell&) {
    return 0;
  }
  return 0;
}
