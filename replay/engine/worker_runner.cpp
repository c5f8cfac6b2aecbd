#include "replay/engine/worker_runner.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "capture_format/error.h"

namespace culprit {
namespace {

// Each new process has a new layout, and about one in twenty has something in the way.
constexpr int layouts_to_try = 10;

// A user who exported the preload does not mean to record the replay.
std::vector<char*> worker_environment() {
  std::vector<char*> kept;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const bool injects = text.starts_with("LD_PRELOAD=") || text.starts_with("CUDA_INJECTION64_PATH=");
    if (!injects || text.find("libculprit") == std::string_view::npos) kept.push_back(*entry);
  }
  kept.push_back(nullptr);
  return kept;
}

}  // namespace

void WorkerRunner::start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw CannotTell(std::format("cannot start a worker: {}", std::strerror(errno)));
  }
  channel_.emplace(Descriptor(ends[0]));
  const Descriptor workers_end(ends[1]);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, workers_end.get(), Channel::worker_descriptor);
  // Kernels print, and would do so again in every run.
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  std::string program = options_.worker;
  std::string trace = options_.trace;
  const std::array<char*, 3> arguments{program.data(), trace.data(), nullptr};
  const int error = posix_spawn(&worker_, program.c_str(), &actions, nullptr, arguments.data(),
                                worker_environment().data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    worker_ = 0;
    throw CannotTell(std::format("cannot start {}: {}", program, std::strerror(error)));
  }
}

int WorkerRunner::stop() {
  int status = 0;
  if (worker_ != 0) {
    kill(worker_, SIGKILL);
    waitpid(std::exchange(worker_, 0), &status, 0);
  }
  return status;
}

Reply WorkerRunner::ask(const Plan& plan) {
  if (worker_ == 0) start();
  channel_->send(to_json(plan));
  const auto deadline = std::chrono::steady_clock::now() +
                        std::chrono::duration_cast<std::chrono::nanoseconds>(options_.time_limit);
  if (const auto message = channel_->receive(deadline)) return decode_reply(*message);

  const bool late = std::chrono::steady_clock::now() >= deadline;
  const int status = stop();
  if (late) return Outcome{.timed_out = true, .seconds = options_.time_limit.count()};
  throw CannotTell(WIFSIGNALED(status)
                       ? std::format("the replay's worker died: {}", strsignal(WTERMSIG(status)))
                       : std::format("the replay's worker exited with {}", WEXITSTATUS(status)));
}

Outcome WorkerRunner::run(const Plan& plan) {
  for (int attempt = 1;; ++attempt) {
    Reply reply = ask(plan);
    if (auto* outcome = std::get_if<Outcome>(&reply)) {
      if (outcome->fault) stop();
      return std::move(*outcome);
    }
    stop();
    const auto& refusal = std::get<Refusal>(reply);
    if (refusal.kind == Refusal::Kind::bad_input) throw BadInput(refusal.message);
    if (refusal.kind == Refusal::Kind::cannot_tell || attempt == layouts_to_try)
      throw CannotTell(refusal.message);
  }
}

}  // namespace culprit
