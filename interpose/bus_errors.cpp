#include "interpose/bus_errors.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <optional>
#include <utility>

#include "capture_format/file/writable_mapping.h"

namespace culprit {
namespace {

using Action = struct sigaction;

// A program's handler may call or restore the one that it replaced. With a single handler of the recorder's
// that would be a loop, so each action that it covers gets a handler of its own.
constexpr size_t most_covered = 32;
std::array<Action, most_covered> covered;
size_t covered_count = 0;
std::mutex covering;

void restore_default() {
  const Action by_default{};
  sigaction(SIGBUS, &by_default, nullptr);
}

// Does what the kernel would have done. The mask and the stack are right already: `cover` copied them.
void pass_on(const Action& action, siginfo_t* info, void* context) {
  const bool is_fault = info->si_code > 0;
  if (action.sa_handler == SIG_IGN && !is_fault) return;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
    restore_default();
    syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), SIGBUS, info);
    return;
  }
  if ((static_cast<unsigned>(action.sa_flags) & SA_RESETHAND) != 0) restore_default();
  // On x86-64 the kernel gives all three arguments to either kind of handler.
  action.sa_sigaction(SIGBUS, info, context);
}

template <size_t index>
void handle(int, siginfo_t* info, void* context) {
  // A handler that the program calls by hand may get no details.
  siginfo_t sent{};
  sent.si_signo = SIGBUS;
  if (info == nullptr) info = &sent;
  const int program_errno = errno;
  const bool absorbed = info->si_code == BUS_ADRERR && WritableMapping::absorb_fault(info->si_addr);
  errno = program_errno;
  if (!absorbed) pass_on(covered[index], info, context);
}

constexpr auto handlers = []<size_t... index>(std::index_sequence<index...>) {
  return std::array{&handle<index>...};
}(std::make_index_sequence<most_covered>{});

// Nothing if it is the recorder's.
std::optional<Action> programs_action() {
  Action action{};
  sigaction(SIGBUS, nullptr, &action);
  const auto* own = std::ranges::find(handlers, action.sa_sigaction);
  if (own == handlers.end()) return action;
  if ((action.sa_flags & SA_SIGINFO) != 0) return std::nullopt;
  // The program has put it back with `signal`, so the kernel would not tell it the fault's address.
  return covered[static_cast<size_t>(own - handlers.begin())];
}

void cover(const Action& action) {
  size_t index = 0;
  while (index < covered_count &&
         (covered[index].sa_sigaction != action.sa_sigaction || covered[index].sa_flags != action.sa_flags)) {
    ++index;
  }
  if (index == most_covered) return;
  if (index == covered_count) covered[covered_count++] = action;
  Action own = action;
  own.sa_sigaction = handlers[index];
  own.sa_flags = static_cast<int>(static_cast<unsigned>(action.sa_flags | SA_SIGINFO) & ~SA_RESETHAND);
  sigaction(SIGBUS, &own, nullptr);
}

}  // namespace

void catch_bus_errors() {
  // A fault in a thread that blocks the signal would kill the process, whatever the handler.
  sigset_t bus_error;
  sigemptyset(&bus_error);
  sigaddset(&bus_error, SIGBUS);
  pthread_sigmask(SIG_UNBLOCK, &bus_error, nullptr);
  if (!programs_action()) return;
  const std::scoped_lock lock(covering);
  if (const auto action = programs_action()) cover(*action);
}

}  // namespace culprit
