#include "base/log.h"

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>

#include "base/printable.h"

namespace culprit {

void say(std::string_view message) {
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

bool is_logging() {
  static const char* const level = std::getenv("CULPRIT_LOG");
  return level != nullptr && *level != '\0' && level != std::string_view("0");
}

void write_log(std::string_view message) {
  using namespace std::chrono;
  say(std::format("[{} {:%T}] {}", getpid(), floor<milliseconds>(system_clock::now()), message));
}

}  // namespace culprit
