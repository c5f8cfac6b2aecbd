#pragma once

#include <chrono>
#include <vector>

#include "base/range.h"
#include "replay/probe/output_words.h"

namespace culprit {

struct Comparison {
  probe::WordCounts counts;
  // They hold every word that differs from the first plain run's, and more.
  std::vector<Range> ranges;
};

// The replay's memory, as an experiment works on it. Addresses are the recorded ones. Bytes that are not the
// program's read as zeros, and are never written. Everything follows the work that has been queued.
class Lab {
 public:
  virtual ~Lab() = default;

  virtual std::vector<std::byte> read(Range range) = 0;
  virtual void write(Address address, Bytes bytes) = 0;

  // Chooses the disjoint ranges that the steps apply to. False if there is no room to save them.
  virtual bool watch(std::span<const Range> ranges) = 0;
  virtual void step(probe::OutputStep step) = 0;
  // What the latest `compare` step found.
  virtual Comparison comparison() = 0;

  // Whether the queued work ends in time. Throws what it faults with.
  virtual bool wait(std::chrono::nanoseconds limit) = 0;
};

}  // namespace culprit
