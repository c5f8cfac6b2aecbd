#pragma once

#include "base/units.h"
#include "capture_format/file/trace_writer.h"
#include "interpose/snapshot/page_reader.h"

namespace culprit {

// Why a snapshot was given up.
struct NoSnapshot : std::runtime_error {
  using std::runtime_error::runtime_error;
};

[[noreturn]] void throw_pause_too_long();
[[noreturn]] void throw_no_room();

// Saves device memory in a trace, and gives the uploads that restore it. It belongs to the context that was
// current when it was made. Everything throws NoSnapshot or DriverError.
class PageSaver {
 public:
  explicit PageSaver(TraceWriter& writer) : writer_(writer) {}

  struct Sizes {
    // Of the distinct pages that are not zeros.
    uint64_t held = 0;
    uint64_t written = 0;
  };
  // Leaves out the pages of zeros, and writes only those that the last call did not have.
  std::vector<Transfer> save_allocations(std::span<const Range> allocations, Deadline deadline,
                                         uint64_t most_bytes, Sizes& sizes);
  std::vector<Transfer> save_variables(std::span<const Global> variables);

 private:
  std::vector<Hash> save(std::span<const Range> pages, Deadline deadline);

  TraceWriter& writer_;
  PageReader reader_;
  // The pages of the last call, from their fingerprints to their blobs.
  std::unordered_map<Hash, Hash> saved_;
};

}  // namespace culprit
