#pragma once

#include <sys/file.h>

#include <cerrno>
#include <chrono>
#include <thread>

namespace culprit {

// Takes the lock that `is_being_written` looks for. Looking holds the lock for a moment, and the processes of
// a job look at each other's traces as they start. So this waits, for a second at most.
inline void lock_for_writing(int file) {
  constexpr int most_tries = 1000;
  for (int tries = 0; tries < most_tries; ++tries) {
    if (flock(file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace culprit
