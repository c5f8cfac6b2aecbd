#pragma once

#include "interpose/call.h"
#include "interpose/snapshot/gate.h"
#include "interpose/snapshot/page_reader.h"

namespace culprit {

// Why a snapshot was given up.
struct NoSnapshot : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Starts the trace anew, from operations that make the program's live objects and restore their contents.
class Snapshots {
 public:
  explicit Snapshots(TraceWriter& writer) : writer_(writer) {}

  struct Sizes {
    // Of the distinct pages that are not zeros.
    uint64_t held = 0;
    uint64_t written = 0;
  };
  // Before the gate closes: it may load the driver's compiler, and a thread at the gate may hold the loader's
  // lock.
  void prepare(Call& call);
  // At the entry of a call, with every other held at the gate. Throws NoSnapshot or DriverError.
  Sizes take(Call& call, Deadline deadline);

 private:
  std::vector<Transfer> save_allocations(std::span<const Range> allocations, Deadline deadline, Sizes& sizes);
  std::vector<Transfer> save_variables(std::span<const Global> variables);
  std::vector<Hash> save(std::span<const Range> pages, Deadline deadline);

  TraceWriter& writer_;
  ContextId context_;
  std::optional<PageReader> reader_;
  // The pages of the last snapshot, from their fingerprints to their blobs.
  std::unordered_map<Hash, Hash> saved_;
};

[[noreturn]] void throw_pause_too_long();

}  // namespace culprit
