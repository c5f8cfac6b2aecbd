#pragma once

#include "tools/output.h"

namespace culprit {

// Where the results of a command that runs the user's program go.
struct CampaignFiles {
  std::filesystem::path folder;
  JsonOutput json;
  ResultFile page;
};

// Refuses whatever can be refused before the program runs, with BadInput. The folder is new or empty: the one
// wanted, which the JSON and the page may lie in, or else culprit-NAME-N.
CampaignFiles prepare_campaign(const LiveOptions& options, std::string_view name,
                               const std::filesystem::path& html = {});

}  // namespace culprit
