#pragma once

#include "replay/model/provenance.h"
#include "replay/probe/device_buffer.h"
#include "replay/probe/territory_table.h"

namespace culprit {

// An inquiry in the form that the patches read.
class PackedInquiry {
 public:
  explicit PackedInquiry(const Inquiry& inquiry);

  std::span<const uint64_t> words() const { return words_; }
  // For a copy of the words at this place.
  probe::TerritoryTable table_at(const uint64_t* copy) const;

 private:
  std::vector<uint64_t> words_;
  uint32_t territories_;
};

// Answers the inquiries of one pass, and enters each launch's jumps in its footprint.
class Tracer {
 public:
  Tracer(const Model& model, Footprints& footprints)
      : model_(model), footprints_(footprints), inquiries_(model, footprints) {}

  OpId last_launch() const { return inquiries_.last(); }
  // What the patches need for this launch; nothing if it raises no question.
  std::optional<probe::Tracing> begin_launch(const Operation& launch, CUstream stream);
  // A launch whose question stays open counts as partly blind.
  void finish(bool has_faulted);

 private:
  void collect(bool is_complete);

  const Model& model_;
  Footprints& footprints_;
  Inquiries inquiries_;
  DeviceBuffer log_{sizeof(probe::SightingLog), DeviceBuffer::Where::pinned};
  std::optional<DeviceBuffer> table_;
  std::vector<std::pair<OpId, Inquiry>> pending_;
  size_t pending_visits_ = 0;
  OpId last_begun_;
};

}  // namespace culprit
