#pragma once

#include <fcntl.h>
#include <unistd.h>

#include "base/mapped_file.h"

// A process may have closed its standard streams, and the next files to be opened then get their numbers.
// What is printed would land in such a file, and a child's redirections would replace it.

namespace culprit {

inline bool is_open(int descriptor) { return fcntl(descriptor, F_GETFD) >= 0; }

// The same file, under a number that is no standard stream's.
inline Descriptor above_standard_streams(Descriptor file) {
  if (!file || file.get() > STDERR_FILENO) return file;
  return Descriptor(fcntl(file.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

// For culprit's own processes. Using such a stream still fails, and children still find it closed.
inline void reserve_closed_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (!is_open(stream)) open("/dev/null", O_PATH | O_CLOEXEC);
  }
}

}  // namespace culprit
