#pragma once

#include "replay/model/footprints.h"

namespace culprit {

std::string serialize(const Footprints& footprints, const Model& model);
// Nothing unless the bytes are whole, of this version, and for this trace.
std::optional<Footprints> deserialize(Bytes bytes, const Model& model);

std::filesystem::path footprints_path(std::filesystem::path trace);

// The file lies beside the trace. It can always be measured again, so a failure to save is no error.
// A pack has them inside.
void save_footprints(const Footprints& footprints, const Model& model);
std::optional<Footprints> load_footprints(const Model& model);

}  // namespace culprit
