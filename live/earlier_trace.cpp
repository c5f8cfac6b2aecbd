#include "live/earlier_trace.h"

#include <fcntl.h>

#include <cstdio>
#include <cstring>

#include "base/error.h"
#include "base/log.h"
#include "base/mapped_file.h"
#include "replay/model/footprint_file.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

// Creates the file, so that two commands at once cannot take the same name.
fs::path claim_name_beside(const fs::path& path) {
  for (int number = 1;; ++number) {
    fs::path name = fs::path(path).replace_extension(std::format(".old-{}.culprit", number));
    if (Descriptor(open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600))) return name;
    if (errno != EEXIST)
      throw BadInput(std::format("cannot create {}: {}", name.string(), std::strerror(errno)));
  }
}

}  // namespace

EarlierTrace::EarlierTrace(fs::path path, IfReplaced fate)
    : path_(std::move(path)), aside_(claim_name_beside(path_)), fate_(fate) {
  std::error_code error;
  fs::rename(path_, aside_, error);
  if (!error) return;
  fs::remove(std::exchange(aside_, {}));
  // Another `record`, started at the same moment, may have moved it first.
  if (error != std::errc::no_such_file_or_directory)
    throw BadInput(std::format("cannot move {} out of the way: {}", path_.string(), error.message()));
}

EarlierTrace::~EarlierTrace() {  // NOLINT(bugprone-exception-escape): only a lack of memory could throw
  try {
    if (!aside_.empty()) settle();
  } catch (const fs::filesystem_error& problem) {
    say(std::format("the earlier trace stays in {}: {}", aside_.string(), problem.code().message()));
  }
}

void EarlierTrace::settle() const {
  if (!fs::exists(fs::symlink_status(path_))) {
    fs::rename(aside_, path_);
    say(std::format("{} is still the trace of an earlier run", path_.string()));
  } else if (fate_ == IfReplaced::remove) {
    fs::remove(aside_);
  } else {
    std::error_code none_saved;
    fs::rename(footprints_path(path_), footprints_path(aside_), none_saved);
    say(std::format("the trace of the earlier run is now {}", aside_.string()));
  }
}

}  // namespace culprit
