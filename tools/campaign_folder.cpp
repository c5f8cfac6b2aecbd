#include "tools/campaign_folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cstring>

#include "base/error.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

// A command that was killed leaves this file, but not its lock.
constexpr const char* lock_name = ".culprit-lock";

// Gives whether it is new.
bool create_folder(const fs::path& wanted) {
  std::error_code error;
  const bool is_new = fs::create_directories(wanted, error);
  if (error) throw BadInput(std::format("-o: cannot create {}: {}", wanted.string(), error.message()));
  return is_new;
}

void require_empty(const fs::path& folder) {
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename() != lock_name)
      throw BadInput(std::format("-o: {} is not empty; name a new folder", folder.string()));
  }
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

FolderClaim::FolderClaim(const fs::path& folder) : path_(folder / lock_name) {
  require_empty(folder);
  lock_ = Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (!lock_)
    throw BadInput(std::format("-o: cannot write in {}: {}", folder.string(), std::strerror(errno)));
  // Any other error means that the file system has no locks.
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw BadInput(std::format("-o: another culprit is using {}; name a new folder", folder.string()));
  // Another may have come and gone since the first look.
  require_empty(folder);
}

FolderClaim::~FolderClaim() { unlink(path_.c_str()); }

CampaignFiles prepare_campaign(const LiveOptions& options, std::string_view name, const fs::path& html,
                               const fs::path& junit) {
  require_folders(options.symbols);
  for (const char* variable : {seed_variable, shake_variable}) {
    if (const char* value = std::getenv(variable); value != nullptr && *value != '\0') {
      throw BadInput(std::format("{} is set, and would change the control runs too; unset it", variable));
    }
  }
  checked_settings(options.record);
  const bool is_new = !options.folder.empty() && create_folder(options.folder);
  try {
    CampaignFiles files{options.folder, JsonOutput(options.json), ResultFile("--html", html),
                        ResultFile("--junit", junit)};
    if (files.folder.empty()) {
      files.folder = numbered_folder(name);
    } else {
      files.claim = std::make_unique<FolderClaim>(files.folder);
    }
    return files;
  } catch (const BadInput&) {
    std::error_code in_use;
    if (is_new) fs::remove(options.folder, in_use);
    throw;
  }
}

}  // namespace culprit
