#pragma once

#include "tools/output.h"

namespace culprit {

// Keeps other commands out of a folder that is still empty.
class FolderClaim {
 public:
  // Throws BadInput if the folder is not empty, or another command has it.
  explicit FolderClaim(const std::filesystem::path& folder);
  FolderClaim(const FolderClaim&) = delete;
  ~FolderClaim();

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

// Where the results of a command that runs the user's program go.
struct CampaignFiles {
  std::filesystem::path folder;
  JsonOutput json;
  ResultFile page;
  ResultFile junit;
  // A numbered folder needs none, since only one command can create it.
  std::unique_ptr<FolderClaim> claim;
};

// Refuses whatever can be refused before the program runs, with BadInput. The folder is new or empty: the one
// wanted, which the other results may lie in, or else culprit-NAME-N.
CampaignFiles prepare_campaign(const LiveOptions& options, std::string_view name,
                               const std::filesystem::path& html = {},
                               const std::filesystem::path& junit = {});

}  // namespace culprit
