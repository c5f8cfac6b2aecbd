#pragma once

#include "capture_format/mapped_file.h"

namespace culprit {

// A private folder beside a result that is still to be made, so that the result appears whole or not at all.
class Scratch {
 public:
  // Throws BadInput if the result exists, or cannot be made.
  explicit Scratch(std::filesystem::path result);
  Scratch(const Scratch&) = delete;
  ~Scratch();

  std::filesystem::path operator/(std::string_view name) const { return folder_ / name; }
  Descriptor create(std::string_view name) const;
  // A link to the trace, so that what a check saves beside it goes here.
  std::filesystem::path link_to(const std::filesystem::path& trace) const;
  // Makes this file or folder the result.
  void deliver(std::string_view name) const;

 private:
  std::filesystem::path result_;
  std::filesystem::path folder_;
};

}  // namespace culprit
