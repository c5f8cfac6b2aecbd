#pragma once

#include "capture_format/operation.h"

namespace culprit {

// Visits the name of each blob that holds the user's data. The operation may be const.
void for_each_data_blob(auto& operation, const auto& visit) {
  auto* graph = std::get_if<GraphLaunch>(&operation.body);
  if (auto* copy = graph != nullptr ? &graph->host_copies : std::get_if<Copy>(&operation.body)) {
    for (auto& transfer : copy->transfers) {
      if (transfer.source) visit(*transfer.source);
    }
  } else if (auto* write = std::get_if<HostWrite>(&operation.body)) {
    for (auto& piece : write->changed) visit(piece.contents);
  }
  for (auto& piece : operation.checkpoint) visit(piece.contents);
  for (auto& sighting : operation.sightings) {
    if (sighting.what == Sighting::changed_source) visit(sighting.contents);
  }
}

}  // namespace culprit
