// What culprit makes of its workers' replies. A script stands in for the worker.

#include "replay/engine/worker_runner.h"

#include "base/search.h"
#include "base/timings.h"
#include "checks.h"
#include "tests/support/files.h"

namespace culprit::testing {
namespace {

constexpr Result invalid_address_space{717};

class Workers : public ::testing::Test {
 protected:
  // Each new worker meets the next of these faults.
  Result fault_after(const std::vector<Result>& faults) {
    for (size_t index = 0; const Result fault : faults) {
      const std::string reply = encode_reply(Outcome{.fault = fault});
      const uint64_t size = reply.size();
      write_file(folder / std::format("reply{}", index++),
                 std::string(reinterpret_cast<const char*>(&size), sizeof size) + reply);
    }
    const std::filesystem::path worker = folder / "worker";
    write_file(worker, R"(#!/bin/sh
cd "${0%/*}" && set -- reply* && mv "$1" sent && cat sent >&3 && exec cat <&3
)");
    permissions(worker, std::filesystem::perms::owner_all);
    return WorkerRunner({worker, "app.culprit", std::chrono::seconds(60)}).run({}).fault;
  }

  ScratchFolder folder;
};

TEST_F(Workers, AFaultThatOnlyOneLayoutCausedIsNotThePrograms) {
  EXPECT_EQ(fault_after({invalid_address_space, Result{700}}), Result{700});
}

TEST_F(Workers, OneThatTwoLayoutsShareIs) {
  EXPECT_EQ(fault_after({invalid_address_space, invalid_address_space, Result{700}}), invalid_address_space);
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
