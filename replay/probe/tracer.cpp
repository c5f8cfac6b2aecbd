#include "replay/probe/tracer.h"

namespace culprit {
namespace {

// Few kernels have this many instructions that touch one territory.
constexpr size_t sightings_per_visit = 256;

}  // namespace

PackedInquiry::PackedInquiry(const Inquiry& inquiry)
    : territories_(static_cast<uint32_t>(inquiry.visits.size())) {
  for (const Visit& visit : inquiry.visits)
    words_.insert(words_.end(), {visit.territory.range.begin.value, visit.territory.range.end().value});
  for (const auto [offset, territory] : inquiry.offsets) words_.insert(words_.end(), {offset, territory});
}

probe::TerritoryTable PackedInquiry::table_at(const uint64_t* copy) const {
  return {copy, copy + size_t{2} * territories_, territories_,
          static_cast<uint32_t>(words_.size() / 2) - territories_};
}

std::optional<probe::Tracing> Tracer::begin_launch(const Operation& launch, CUstream stream) {
  last_begun_ = launch.id;
  std::optional<Inquiry> inquiry = inquiries_.about(launch);
  if (!inquiry) return std::nullopt;
  if ((pending_visits_ + inquiry->visits.size()) * sightings_per_visit > probe::most_sightings) {
    wait_for_gpu();
    collect(true);
  }
  const PackedInquiry packed(*inquiry);
  pending_visits_ += inquiry->visits.size();
  pending_.emplace_back(launch.id, std::move(*inquiry));
  return probe::Tracing{packed.table_at(send(packed.words(), table_, stream)), log_.as<probe::SightingLog>(),
                        static_cast<uint32_t>(pending_.size() - 1)};
}

void Tracer::collect(bool is_complete) {
  probe::SightingLog& log = *log_.as<probe::SightingLog>();
  is_complete &= log.count <= probe::most_sightings;
  std::vector<std::vector<Contact>> by_launch(pending_.size());
  for (const auto [instruction, territory, launch] : std::span(log.entries, is_complete ? log.count : 0))
    by_launch.at(launch).push_back({instruction, territory});
  for (size_t index = 0; const auto& [launch, inquiry] : pending_) {
    Footprint& footprint = footprints_.launches[launch.value];
    footprint.partly_blind = !is_complete;
    if (is_complete) footprint.jumps = inquiry.jumps(by_launch[index++]);
  }
  log.count = 0;
  pending_.clear();
  pending_visits_ = 0;
}

void Tracer::finish(bool has_faulted) {
  collect(!has_faulted);
  if (!has_faulted) return;
  for (const Operation& operation : model_.operations().subspan(last_begun_.value)) {
    if (inquiries_.about(operation)) footprints_.launches[operation.id.value].partly_blind = true;
  }
}

}  // namespace culprit
