// The ordering rules and the scheduler on random programs, against a brute-force oracle.

#include <algorithm>
#include <set>

#include "checks.h"
#include "ordering_oracle.h"
#include "replay/model/schedule.h"
#include "tests/support/random_program.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

Plan seeded(uint64_t seed) { return {.order = Order::seeded, .seed = seed}; }

std::vector<OpId> successful(const Trace& trace, bool (*wanted)(const Operation&) = nullptr) {
  std::vector<OpId> ids;
  for (const Operation& operation : trace.operations) {
    if (operation.succeeded() && (wanted == nullptr || wanted(operation))) ids.push_back(operation.id);
  }
  return ids;
}

bool runs_before(const Model& model, const Plan& plan, OpId first, OpId second) {
  const std::vector<OpId> order = work_order(model, schedule(model, plan).value());
  return std::ranges::find(order, first) < std::ranges::find(order, second);
}

// Empty if the steps are a legal run of the whole program.
std::string violation(const Trace& trace, const OrderingOracle& oracle, const std::vector<Step>& steps) {
  PerOperation<size_t> ran(trace.operations.size());
  PerOperation<size_t> returned(trace.operations.size());
  for (size_t place = 0; const Step step : steps) {
    size_t& slot = (step.kind == Step::Kind::run ? ran : returned)[step.operation];
    if (std::exchange(slot, ++place) != 0 || !trace[step.operation].succeeded()) return "a step too many";
  }
  const std::vector<OpId> ids = successful(trace);
  PerOperation<size_t> place(trace.operations.size());
  for (const OpId id : ids) {
    place[id] = OrderingOracle::runs_in_stream(trace[id]) ? ran[id] : returned[id];
    if (place[id] == 0 || returned[id] == 0) return std::format("#{} is missing", id);
  }
  for (const OpId first : ids) {
    for (const OpId second : ids) {
      if ((place[first] > place[second] && oracle.ordered(first, second)) ||
          (ran[first] > returned[second] && oracle.finishes_before_return(first, second))) {
        return std::format("#{} must precede #{}", first, second);
      }
    }
  }
  return {};
}

TEST(OrderingProperty, PrecedenceEqualsTheOracle) {
  std::array<uint64_t, 2> across_streams{};
  for (uint64_t seed = 0; seed < 400; ++seed) {
    const Trace trace = random_program(seed, 60);
    const Precedence precedence(trace.operations);
    const OrderingOracle oracle(trace);
    const std::vector<OpId> ids = successful(trace);
    for (const OpId first : ids) {
      ASSERT_FALSE(oracle.ordered(first, first)) << "program " << seed << " could not have run";
      // Precedence counts a host function as complete from its start, when the host learns of it.
      if (trace[first].is<HostFunction>()) continue;
      for (const OpId second : ids) {
        const bool expected = oracle.ordered(first, second);
        ASSERT_EQ(precedence.ordered(first, second), expected)
            << "program " << seed << ": #" << first.value << " before #" << second.value;
        if (first < second && is_work(trace[first]) && is_work(trace[second]) &&
            trace[first].stream != trace[second].stream) {
          ++across_streams.at(expected ? 1 : 0);
        }
      }
    }
  }
  EXPECT_GT(std::ranges::min(across_streams), 10'000U) << "the programs no longer show both answers";
}

TEST(OrderingProperty, EveryDrawnOrderIsLegal) {
  for (uint64_t seed = 0; seed < 150; ++seed) {
    const Model model(random_program(seed));
    const OrderingOracle oracle(model.trace());
    std::vector<Plan> plans{{.order = Order::sync}};
    for (uint64_t draw = 0; draw < 12; ++draw) {
      Plan& plan = plans.emplace_back(seeded(seeded_draw(seed, draw)));
      if (draw % 3 == 0) plan.seeded_steps = draw;
    }
    for (const Plan& plan : plans) {
      const auto steps = schedule(model, plan);
      ASSERT_TRUE(steps) << "program " << seed << to_json(plan);
      ASSERT_EQ(violation(model.trace(), oracle, *steps), "") << "program " << seed << to_json(plan);
      ASSERT_TRUE(steps == schedule(model, plan));
    }
  }
}

TEST(OrderingProperty, EveryUnorderedPairIsDrawnBothWaysWithinOneSeedPerStream) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    const Model model(random_program(seed));
    const OrderingOracle oracle(model.trace());
    std::set<std::pair<OpId, OpId>> drawn;
    for (uint64_t draw = 0; draw < model.precedence().streams().size(); ++draw) {
      const std::vector<OpId> order = work_order(model, schedule(model, seeded(draw)).value());
      for (auto first = order.begin(); first != order.end(); ++first) {
        for (auto second = first + 1; second != order.end(); ++second) drawn.emplace(*first, *second);
      }
    }
    const std::vector<OpId> work = successful(model.trace(), is_work);
    for (const OpId first : work) {
      for (const OpId second : work) {
        ASSERT_EQ(drawn.contains({first, second}), first != second && !oracle.ordered(second, first))
            << "program " << seed << ": #" << first.value << " before #" << second.value;
      }
    }
  }
}

TEST(OrderingProperty, AWaitIsHonouredUnlessItContradictsTheProgram) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    const Model model(random_program(seed));
    const OrderingOracle oracle(model.trace());
    const std::vector<OpId> work = successful(model.trace(), is_work);
    for (uint64_t draw = 0; draw < 40; draw += 2) {
      const Wait wait{work[seeded_draw(seed, draw) % work.size()],
                      work[seeded_draw(seed, draw + 1) % work.size()]};
      const Plan plan{.order = draw % 4 == 0 ? Order::sync : Order::seeded, .seed = draw, .waits = {wait}};
      SCOPED_TRACE("program " + std::to_string(seed) + to_json(plan));
      const auto steps = schedule(model, plan);
      ASSERT_EQ(!steps, wait.operation == wait.after || oracle.ordered(wait.operation, wait.after));
      if (!steps) continue;
      ASSERT_EQ(violation(model.trace(), oracle, *steps), "");
      ASSERT_TRUE(runs_before(model, plan, wait.after, wait.operation));
    }
  }
}

TEST(OrderingProperty, OneMissingWaitAmongNStreamsFlipsWithinNSeeds) {
  for (uint64_t streams = 2; streams <= 9; ++streams) {
    for (uint64_t forgotten = 1; forgotten < streams; ++forgotten) {
      TraceBuilder b;
      const StreamId consumer = b.stream();
      OpId unawaited;
      for (uint64_t index = 1; index < streams; ++index) {
        const StreamId producer = b.stream();
        b.launch(producer);
        if (index == forgotten) unawaited = b.last();
        if (index != forgotten) b.join(consumer, producer);
      }
      const OpId use = b.launch(consumer);
      const Model model(b.build());
      bool flipped = false;
      for (uint64_t seed = 0; seed < streams; ++seed) {
        flipped |= runs_before(model, seeded(seed), use, unawaited);
      }
      EXPECT_TRUE(flipped) << forgotten << " of " << streams;
    }
  }
}

TEST(OrderingProperty, WaitsThatContradictEachOtherGiveNoOrder) {
  TraceBuilder b;
  const OpId one = b.launch(b.stream());
  const OpId other = b.launch(b.stream());
  const Model model(b.build());
  EXPECT_TRUE(schedule(model, {.waits = {{one, other}}}));
  EXPECT_FALSE(schedule(model, {.waits = {{one, other}, {other, one}}}));
}

}  // namespace
}  // namespace culprit::testing
