#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/temporary_folder.h"

namespace culprit {

// What the recorder needs from outside to name a command's tests. It must outlive the command.
class TestRunners {
 public:
  explicit TestRunners(const std::vector<std::string>& command);

  const std::map<std::string, std::string>& variables() const { return variables_; }

 private:
  void list_ctests(const std::vector<std::string>& command);

  std::optional<TemporaryFolder> folder_;
  std::map<std::string, std::string> variables_;
};

}  // namespace culprit
