#pragma once

#include <sys/types.h>

#include <optional>

#include "base/mapped_file.h"

namespace culprit {

// A file that stays open inside somebody else's program. That program may close any descriptor, and then get
// the same number for a file of its own, so the number is checked before each use. For one thread at a time.
class KeptFile {
 public:
  explicit KeptFile(Descriptor file);
  KeptFile(const KeptFile&) = delete;
  ~KeptFile();

  // Opens the file again if it has been closed. Nothing if it is no longer at its path either.
  std::optional<int> descriptor();
  bool was_closed() const { return reopened_ || identity_of(number_) != identity_; }

 private:
  using Identity = std::pair<dev_t, ino_t>;
  static Identity identity_of(int descriptor);
  void keep(const Descriptor& file);

  Identity identity_;
  std::filesystem::path path_;
  int number_ = -1;
  bool reopened_ = false;
};

}  // namespace culprit
