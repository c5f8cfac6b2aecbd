#pragma once

#include "base/temporary_folder.h"
#include "capture_format/trace.h"

namespace culprit {

// A private folder beside a result that is still to be made, so that the result appears whole or not at all.
class Scratch {
 public:
  // Throws BadInput if the result exists, or cannot be made.
  explicit Scratch(std::filesystem::path result);

  std::filesystem::path operator/(std::string_view name) const { return folder_ / name; }
  Descriptor create(std::string_view name) const;
  // Through a link, so that what a check saves beside the trace goes here.
  Trace read(const std::filesystem::path& trace) const;
  // Makes this file or folder the result.
  void deliver(std::string_view name) const;

 private:
  std::filesystem::path result_;
  TemporaryFolder folder_;
};

}  // namespace culprit
