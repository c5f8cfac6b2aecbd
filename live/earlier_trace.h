#pragma once

#include <filesystem>

namespace culprit {

// Moves a trace out of the way of a new recording, to NAME.old-N.culprit, where it is safe even if culprit is
// killed. At the end it gets its name back, unless a new trace has taken that.
class EarlierTrace {
 public:
  enum class IfReplaced { keep, remove };

  // Throws BadInput.
  EarlierTrace(std::filesystem::path path, IfReplaced fate);
  EarlierTrace(const EarlierTrace&) = delete;
  ~EarlierTrace();

 private:
  void settle() const;

  std::filesystem::path path_;
  std::filesystem::path aside_;
  IfReplaced fate_;
};

}  // namespace culprit
