#pragma once

#include "capture_format/operation.h"

namespace culprit {

// Visits the name of each blob that holds the user's data. The operation may be const.
void for_each_data_blob(auto& operation, const auto& visit) {
  const auto sources_of = [&](auto& copy) {
    for (auto& transfer : copy.transfers) {
      if (transfer.source) visit(*transfer.source);
    }
  };
  const auto in_body = [&]<class Qualified>(Qualified& body) {
    using Kind = std::remove_const_t<Qualified>;
    if constexpr (std::same_as<Kind, Copy>) {
      sources_of(body);
    } else if constexpr (std::same_as<Kind, GraphLaunch>) {
      sources_of(body.host_copies);
    } else if constexpr (std::same_as<Kind, HostWrite>) {
      for (auto& piece : body.changed) visit(piece.contents);
    } else {
      static_assert(Bookkeeping<Kind> || OneOf<Kind, Memset, Launch>);
    }
  };
  std::visit(in_body, operation.body);
  for (auto& piece : operation.checkpoint) visit(piece.contents);
  for (auto& sighting : operation.sightings) {
    if (sighting.has_blob()) visit(sighting.contents);
  }
}

}  // namespace culprit
