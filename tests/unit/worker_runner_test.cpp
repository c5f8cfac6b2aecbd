// What culprit makes of its workers' replies. A script stands in for the worker.

#include "replay/engine/worker_runner.h"

#include "base/search.h"
#include "base/timings.h"
#include "checks.h"
#include "replay/model/model.h"
#include "tests/support/files.h"

namespace culprit::testing {
namespace {

class Workers : public ::testing::Test {
 protected:
  // Each new worker gives the next of these outcomes, and then nothing more.
  WorkerRunner::Options workers_with(const std::vector<Reply>& outcomes) {
    for (size_t index = 0; const Reply& outcome : outcomes) {
      const std::string reply = encode_reply(outcome);
      const uint64_t size = reply.size();
      write_file(folder / std::format("reply{}", index++),
                 std::string(reinterpret_cast<const char*>(&size), sizeof size) + reply);
    }
    const std::filesystem::path worker = folder / "worker";
    write_file(worker, R"(#!/bin/sh
cd "${0%/*}" && set -- reply* && mv "$1" sent && cat sent >&3 && exec cat <&3
)");
    permissions(worker, std::filesystem::perms::owner_all);
    return {.worker = worker, .trace = "app.culprit", .time_limit = std::chrono::seconds(60)};
  }

  Result fault_after(const std::vector<Result>& faults) {
    std::vector<Reply> outcomes;
    outcomes.reserve(faults.size());
    for (const Result fault : faults) outcomes.emplace_back(Outcome{.fault = fault});
    return WorkerRunner(workers_with(outcomes)).run({}).fault;
  }

  ScratchFolder folder;
};

TEST_F(Workers, AFaultThatOnlyOneLayoutCausedIsNotThePrograms) {
  EXPECT_EQ(fault_after({invalid_address_space, Result{700}}), Result{700});
}

TEST_F(Workers, OneThatTwoLayoutsShareIs) {
  EXPECT_EQ(fault_after({invalid_address_space, invalid_address_space, Result{700}}), invalid_address_space);
}

TEST_F(Workers, ASpentWorkerIsReplaced) {
  WorkerRunner runner(workers_with({Outcome{.seconds = 1, .spent_worker = true}, Outcome{.seconds = 2}}));
  EXPECT_EQ(runner.run({}).seconds, 1);
  EXPECT_EQ(runner.run({}).seconds, 2);
}

TEST_F(Workers, AWorkerThatHasNoRoomBesideTheOtherGetsTheGpuToItself) {
  WorkerRunner::Options options =
      workers_with({Outcome{.seconds = 1}, Refusal{.message = "no memory"}, Outcome{.seconds = 2}});
  options.keeps_both = true;
  WorkerRunner runner(options);
  EXPECT_EQ(runner.run({}).seconds, 1);
  EXPECT_EQ(runner.run({.order = Order::sync, .task = task::Measure{}}).seconds, 2);
}

TEST_F(Workers, AnyOtherFaultTakesOneWorker) {
  EXPECT_EQ(fault_after({Result{700}, Result{719}}), Result{700});
}

TEST_F(Workers, EachRunOfAPlanIsCounted) {
  const Phase phase("two workers");
  fault_after({invalid_address_space, invalid_address_space});
  const std::vector<PhaseTotal> totals = phase_totals();
  EXPECT_EQ(first_with(totals, "two workers", &PhaseTotal::name)->replays, 2);
}

}  // namespace
}  // namespace culprit::testing
