#pragma once

#include <filesystem>
#include <functional>
#include <ostream>

#include "base/mapped_file.h"

namespace culprit {

// A hidden, private folder that is removed however this process ends, even by SIGKILL. What is made in it and
// then renamed out of it appears whole or not at all.
class TemporaryFolder {
 public:
  // Makes it in the folder that `neighbour` is in. Throws std::system_error.
  explicit TemporaryFolder(const std::filesystem::path& neighbour);
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

 private:
  void start_janitor();

  std::filesystem::path path_;
  // The janitor is a process that removes the folder when this pipe closes.
  pid_t janitor_ = 0;
  Descriptor lifeline_;
};

// Writes a file that takes the place of the one at `path`, with its permissions, only once it is whole.
// Throws std::system_error, and has then changed nothing.
void replace_file(const std::filesystem::path& path, const std::function<void(std::ostream&)>& produce);

}  // namespace culprit
