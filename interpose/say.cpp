#include "interpose/say.h"

#include <unistd.h>

#include <csignal>

#include "base/printable.h"

namespace culprit {

void say(const std::string& message) {
  const std::string line = "culprit: " + printable(message) + '\n';
  // A log that nobody reads any more must not kill a program that would never have written to it.
  sigset_t broken_pipe;
  sigset_t original;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &original);
  if (write(STDERR_FILENO, line.data(), line.size()) < 0 && errno == EPIPE) {
    const timespec no_wait{};
    sigtimedwait(&broken_pipe, nullptr, &no_wait);
  }
  pthread_sigmask(SIG_SETMASK, &original, nullptr);
}

}  // namespace culprit
