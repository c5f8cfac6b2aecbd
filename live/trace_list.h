#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "base/mapped_file.h"

namespace culprit {

// Hears from each process that starts CUDA. interpose/shim/trace_list.h is the other end.
class TraceList {
 public:
  struct Entries {
    std::vector<std::filesystem::path> traces;
    // Why a process has none.
    std::vector<std::string> failures;
  };

  // `own_folder` is one in which every trace is this run's, whether it is listed or not; it may be empty.
  // Throws BadInput.
  explicit TraceList(std::filesystem::path own_folder);
  TraceList(const TraceList&) = delete;
  ~TraceList();

  // What the command needs in its environment.
  std::map<std::string, std::string> variables() const;
  // Takes what waits at the socket. Senders wait while it is full, so call this often.
  void receive();
  Entries read();

 private:
  std::filesystem::path own_folder_;
  std::string socket_variable_;
  Descriptor socket_;
  std::vector<std::string> received_;
  std::string path_;
  // The command may empty its TMPDIR, and what was listed until then must not be lost.
  Descriptor file_;
};

}  // namespace culprit
