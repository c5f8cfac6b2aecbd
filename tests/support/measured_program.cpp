#include "tests/support/measured_program.h"

namespace culprit::testing {

Region part(const Region& region, uint64_t offset, uint64_t bytes) {
  return {region.address + offset, region.space, bytes};
}

Access reading(const Region& region, uint64_t mask) { return {{region.extent(), mask}, AccessKind::read}; }
Access writing(const Region& region, uint64_t mask) { return {{region.extent(), mask}, AccessKind::write}; }
Access updating(const Region& region, uint64_t mask) { return {{region.extent(), mask}, AccessKind::atomic}; }

Footprints blank_footprints(const Model& model) {
  Footprints footprints{.last_measured = OpId{model.operations().size()}};
  footprints.launches.resize(model.operations().size() + 1);
  for (const Readback& readback : model.readbacks()) footprints.readbacks.emplace_back(readback.recorded);
  return footprints;
}

OpId MeasuredProgram::kernel(StreamId stream, const std::string& name, std::vector<Access> accesses,
                             const std::vector<Address>& arguments) {
  const OpId id = launch(stream, name, arguments);
  footprint(id).accesses = std::move(accesses);
  return id;
}

Footprint& MeasuredProgram::footprint(OpId launch) {
  if (footprints_.launches.size() <= launch.value) footprints_.launches.resize(launch.value + 1);
  return footprints_.launches[launch.value];
}

Region MeasuredProgram::zeroed(uint64_t bytes) {
  if (!zeroing_) zeroing_ = stream();
  const Region region = alloc(MemoryKind::device, bytes);
  memset(zeroing_, region);
  sync(zeroing_);
  return region;
}

OpId MeasuredProgram::reuse(const Region& region, MemoryKind kind, StreamId stream) {
  return call("cuMemAlloc", Alloc{kind, region.extent()}, stream);
}

OpId MeasuredProgram::read_back(StreamId stream, const Region& from) {
  const OpId download = copy(stream, from, pageable(from.bytes()));
  return saw(download, download, Sighting::readback, "right");
}

void MeasuredProgram::faults_at(OpId launch, std::vector<Access> foreign) {
  footprints_.fault = illegal_address;
  footprints_.faulted = footprints_.last_measured = launch;
  footprints_.foreign = std::move(foreign);
}

const Model& MeasuredProgram::model() {
  if (model_) return *model_;
  const Footprints blank = blank_footprints(model_.emplace(build()));
  footprints_.launches.resize(blank.launches.size());
  footprints_.readbacks = blank.readbacks;
  if (!footprints_.faulted) footprints_.last_measured = blank.last_measured;
  return *model_;
}

Footprints& MeasuredProgram::footprints() {
  model();
  return footprints_;
}

}  // namespace culprit::testing
