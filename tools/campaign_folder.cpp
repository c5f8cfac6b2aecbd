#include "tools/campaign_folder.h"

#include "base/error.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

// Gives whether it is new.
bool claim_folder(const fs::path& wanted) {
  std::error_code error;
  const bool is_new = fs::create_directories(wanted, error);
  if (error) throw BadInput(std::format("-o: cannot create {}: {}", wanted.string(), error.message()));
  if (!fs::is_empty(wanted)) {
    throw BadInput(std::format("-o: {} is not empty; name a new folder", wanted.string()));
  }
  return is_new;
}

fs::path numbered_folder(std::string_view name) {
  std::error_code error;
  for (int number = 1; !error || error == std::errc::file_exists; ++number) {
    if (fs::path folder = std::format("culprit-{}-{}", name, number); fs::create_directory(folder, error)) {
      return folder;
    }
  }
  throw BadInput("cannot create a folder here: " + error.message());
}

}  // namespace

CampaignFiles prepare_campaign(const LiveOptions& options, std::string_view name, const fs::path& html) {
  require_folders(options.symbols);
  for (const char* variable : {seed_variable, shake_variable}) {
    if (const char* value = std::getenv(variable); value != nullptr && *value != '\0') {
      throw BadInput(std::format("{} is set, and would change the control runs too; unset it", variable));
    }
  }
  checked_settings(options.record);
  require_runnable(options.record.command.front());
  const bool is_new = !options.folder.empty() && claim_folder(options.folder);
  try {
    CampaignFiles files{options.folder, JsonOutput(options.json), ResultFile("--html", html)};
    if (files.folder.empty()) files.folder = numbered_folder(name);
    return files;
  } catch (const BadInput&) {
    if (is_new) fs::remove(options.folder);
    throw;
  }
}

}  // namespace culprit
