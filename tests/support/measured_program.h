#pragma once

#include "replay/model/footprints.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {

// It may reach beyond the region.
Region part(const Region& region, uint64_t offset, uint64_t bytes);

Access reading(const Region& region, uint64_t mask = Span::all);
Access writing(const Region& region, uint64_t mask = Span::all);
Access updating(const Region& region, uint64_t mask = Span::all);

// Those of a run that reached the end and read back what was recorded, in which no kernel touched anything.
Footprints blank_footprints(const Model& model);

// Makes a trace together with the footprints that the probe would have measured.
class MeasuredProgram : public TraceBuilder {
 public:
  // Launches with the same name are one call site.
  OpId kernel(StreamId stream, const std::string& name, std::vector<Access> accesses,
              const std::vector<Address>& arguments = {});
  Footprint& footprint(OpId launch);

  // Device memory that the host knows to be written.
  Region zeroed(uint64_t bytes = 256);
  StreamId zeroing_stream() const { return zeroing_; }
  // A new allocation at a former one's addresses.
  OpId reuse(const Region& region, MemoryKind kind, StreamId stream = {});
  OpId change_block(Block::Event event, const Region& block, Pool pool = Pool::pytorch,
                    bool for_graph = false) {
    return call("", Block{event, pool, block.extent(), {}, for_graph});
  }
  OpId make_block(const Region& block, Pool pool = Pool::pytorch) {
    return change_block(Block::Event::made, block, pool);
  }
  OpId free_block(const Region& block, Pool pool = Pool::pytorch) {
    return change_block(Block::Event::freed, block, pool);
  }
  // A copy to the host, whose bytes the recorder hashed.
  OpId read_back(StreamId stream, const Region& from);

  // The launch ends the measured run with a fault, having touched this outside all recorded memory.
  void faults_at(OpId launch, std::vector<Access> foreign);

  // The first call of either leaves the builder spent.
  const Model& model();
  Footprints& footprints();

 private:
  StreamId zeroing_;
  Footprints footprints_;
  std::optional<Model> model_;
};

}  // namespace culprit::testing
