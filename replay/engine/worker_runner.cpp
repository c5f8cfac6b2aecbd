#include "replay/engine/worker_runner.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <system_error>

#include "base/error.h"
#include "base/log.h"
#include "base/spawning.h"
#include "base/timings.h"

namespace culprit {
namespace {

// Each new process has a new layout, and about one in twenty has something in the way.
constexpr int layouts_to_try = 10;
constexpr int instrumented_slowdown = 10;
constexpr Result invalid_address_space{717};

}  // namespace

void WorkerRunner::start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw CannotTell(std::format("cannot start a worker: {}", std::strerror(errno)));
  }
  channel_.emplace(Descriptor(ends[0]));
  const Descriptor workers_end(ends[1]);

  std::vector<std::string> command = options_.launcher;
  const char* mode = !instrumented_ ? "plain" : why_unpatched_.empty() ? "patched" : "unpatched";
  command.insert(command.end(), {options_.worker, std::filesystem::absolute(options_.trace), mode,
                                 why_unpatched_.empty() ? "none" : why_unpatched_});
  try {
    worker_ = spawn(
        {.command = command,
         .environment = environment_without_culprit(),
         // Kernels print, and would do so again in every run.
         .redirections = {{Channel::worker_descriptor, workers_end.get()}, {STDOUT_FILENO, "/dev/null"}},
         // A launcher's own children must be killed with it.
         .own_group = !options_.launcher.empty()});
  } catch (const std::system_error& problem) {
    throw CannotTell(std::format("cannot start {}: {}", command.front(), problem.code().message()));
  }
}

int WorkerRunner::stop(bool idle) {
  if (worker_ == 0) return 0;
  channel_.reset();
  if (options_.launcher.empty()) {
    kill(worker_, SIGKILL);
  } else if (!idle) {
    kill(-worker_, SIGKILL);
  }
  int status = 0;
  waitpid(std::exchange(worker_, 0), &status, 0);
  return status;
}

Reply WorkerRunner::ask(const Plan& plan) {
  using Clock = std::chrono::steady_clock;
  if (Clock::now() >= options_.deadline) throw OutOfTime();
  if (std::exchange(instrumented_, plan.is_instrumented()) != plan.is_instrumented()) stop(true);
  if (worker_ == 0) {
    start();
    worker_has_footprints_ = false;
  }
  const auto request = to_json(plan);
  debug_log("worker {} runs the plan {:.400}", worker_, request);
  count_replay();
  channel_->send(request);
  if (plan.is<task::Experiments>() && !std::exchange(worker_has_footprints_, true))
    channel_->send(footprints_);
  const auto limit =
      options_.time_limit * (instrumented_ || !options_.launcher.empty() ? instrumented_slowdown : 1);
  const auto deadline =
      std::min(options_.deadline, Clock::now() + std::chrono::duration_cast<Clock::duration>(limit));
  if (const auto message = channel_->receive(deadline)) return decode_reply(*message);

  const auto now = Clock::now();
  const int status = stop(false);
  if (now >= options_.deadline) throw OutOfTime();
  if (now >= deadline) return Outcome{.timed_out = true, .seconds = limit.count()};
  return Refusal{Refusal::Kind::cannot_tell,
                 WIFSIGNALED(status)
                     ? std::format("the replay's worker died: {}", strsignal(WTERMSIG(status)))
                     : std::format("the replay's worker exited with {}", WEXITSTATUS(status))};
}

Outcome WorkerRunner::run(const Plan& plan) {
  Outcome outcome = run_once(plan);
  // A wild pointer gets this error if it lands in the 4 GiB that stand for shared memory. Those lie elsewhere
  // in each process, so only a second worker tells the program's fault from this one's luck.
  if (outcome.fault == invalid_address_space) outcome = run_once(plan);
  return outcome;
}

Outcome WorkerRunner::run_once(const Plan& plan) {
  for (int attempt = 1;; ++attempt) {
    Reply reply = ask(plan);
    if (auto* outcome = std::get_if<Outcome>(&reply)) {
      if (footprints_.empty()) footprints_ = outcome->footprints;
      if (outcome->fault || outcome->spent_worker) stop(true);
      return std::move(*outcome);
    }
    stop(true);
    const auto& refusal = std::get<Refusal>(reply);
    debug_log("the worker gave up, at attempt {}: {}", attempt, refusal.message);
    if (refusal.kind == Refusal::Kind::bad_input) throw BadInput(refusal.message);
    if (refusal.kind == Refusal::Kind::cannot_tell || attempt == layouts_to_try) {
      throw CannotTell(refusal.message);
    }
    if (refusal.kind == Refusal::Kind::sanitizer_unavailable) why_unpatched_ = refusal.message;
  }
}

}  // namespace culprit
