#include "replay/engine/worker_runner.h"

#include <sys/wait.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/log.h"
#include "base/timings.h"
#include "replay/model/model.h"

namespace culprit {
namespace {

// Each new process has a new layout, and about one in twenty has something in the way.
constexpr int layouts_to_try = 10;
constexpr int instrumented_slowdown = 10;

}  // namespace

Worker& WorkerRunner::started(bool instrumented) {
  if (!options_.keeps_both) slot(!instrumented).reset();
  std::optional<Worker>& worker = slot(instrumented);
  if (worker) return *worker;
  const char* mode = !instrumented ? "plain" : why_unpatched_.empty() ? "patched" : "unpatched";
  return worker.emplace(options_.launcher,
                        std::vector<std::string>{options_.worker, std::filesystem::absolute(options_.trace),
                                                 mode, why_unpatched_.empty() ? "none" : why_unpatched_,
                                                 std::to_string(options_.gpu.value)});
}

void WorkerRunner::expect_instrumented_plans() {
  if (options_.keeps_both) started(true);
}

void WorkerRunner::make_room() {
  plain_.reset();
  if (!options_.keeps_both) instrumented_.reset();
}

Reply WorkerRunner::ask(const Plan& plan) {
  using Clock = std::chrono::steady_clock;
  if (Clock::now() >= options_.deadline) throw OutOfTime();
  Worker& worker = started(plan.is_instrumented());
  const auto request = to_json(plan);
  debug_log("worker {} runs the plan {:.400}", worker.id(), request);
  count_replay();
  worker.channel().send(request);
  if (plan.needs_footprints() && !std::exchange(worker.has_footprints, true))
    worker.channel().send(footprints_[plan.memory.restore_checkpoints]);
  const auto limit = options_.time_limit *
                     (plan.is_instrumented() || !options_.launcher.empty() ? instrumented_slowdown : 1);
  const auto deadline =
      std::min(options_.deadline, Clock::now() + std::chrono::duration_cast<Clock::duration>(limit));
  if (const auto message = worker.channel().receive(deadline)) return decode_reply(*message);

  const auto now = Clock::now();
  const int status = worker.stop(false);
  slot(plan.is_instrumented()).reset();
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
      if (plan.is<task::Measure>())
        footprints_.try_emplace(plan.memory.restore_checkpoints, outcome->footprints);
      if (outcome->fault || outcome->spent_worker) slot(plan.is_instrumented()).reset();
      return std::move(*outcome);
    }
    slot(plan.is_instrumented()).reset();
    const auto& refusal = std::get<Refusal>(reply);
    debug_log("the worker gave up, at attempt {}: {}", attempt, refusal.message);
    if (refusal.kind == Refusal::Kind::bad_input) throw BadInput(refusal.message);
    // The other worker may have held the memory that this one lacked.
    if (refusal.kind == Refusal::Kind::cannot_tell && slot(!plan.is_instrumented())) {
      options_.keeps_both = false;
      continue;
    }
    if (refusal.kind == Refusal::Kind::cannot_tell || attempt >= layouts_to_try) {
      throw CannotTell(refusal.message);
    }
    if (refusal.kind == Refusal::Kind::sanitizer_unavailable) why_unpatched_ = refusal.message;
  }
}

}  // namespace culprit
