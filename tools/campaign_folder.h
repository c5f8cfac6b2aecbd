#pragma once

#include "tools/commands.h"

namespace culprit {

// Refuses whatever can be refused before the program runs, with BadInput. Then gives a new or empty folder:
// the one wanted, which the JSON and the page may lie in, or else culprit-NAME-N.
std::filesystem::path prepare_campaign(const LiveOptions& options, std::string_view name,
                                       const std::filesystem::path& html = {});

}  // namespace culprit
