#pragma once

#include <atomic>

#include "base/mapped_file.h"

namespace culprit {

// A shared mapping of a file that another program may truncate. Touching a page that the file has lost raises
// SIGBUS, which a handler can turn into a note here.
class WritableMapping {
 public:
  // Throws std::system_error.
  WritableMapping(int file, uint64_t size);
  WritableMapping(const WritableMapping&) = delete;
  ~WritableMapping();

  std::byte* data() const { return mapping_.get(); }
  uint64_t size() const { return mapping_.get_deleter().size; }

  bool is_truncated() const { return truncated_.load(std::memory_order_relaxed); }
  void note_truncation() { truncated_ = true; }
  // Maps the file again at the same place, and forgets the truncation. False if that fails.
  bool map_again(int file);

  // For a handler of SIGBUS. If the address lies in the newest of these mappings, which is a recorder's only
  // one, this puts private memory in place of its page, so that the access can be retried.
  static bool absorb_fault(void* address);

 private:
  Mapping mapping_;
  std::atomic<bool> truncated_ = false;
};

}  // namespace culprit
