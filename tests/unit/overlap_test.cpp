// Calls that overlap on two threads, around host functions: the driver may take either first.

#include <algorithm>
#include <random>
#include <set>

#include "analysed_program.h"
#include "replay/model/schedule.h"

namespace culprit::testing {
namespace {

bool comes_before(const std::vector<Step>& steps, OpId first, OpId second) {
  const auto place = [&](OpId id) {
    const auto run = std::ranges::find(steps, Step{Step::Kind::run, id});
    return run != steps.end() ? run : std::ranges::find(steps, id, &Step::operation);
  };
  return place(first) < place(second);
}

using Overlaps = AnalysedProgram;

TEST_F(Overlaps, WorkThatWasSeenCompletePassesAHostFunctionAndLaterWorkDoesNot) {
  const OpId function = host_function(one);
  on_thread(2);
  const OpId ahead = launch(one);
  sync(one);
  return_now(function);
  const OpId behind = launch(one);
  const OpId started = start(function);
  end(function);
  const Model model(build());
  for (const Plan& plan : {Plan{}, Plan{.order = Order::seeded}}) {
    const std::vector<Step> steps = schedule(model, plan).value_or(std::vector<Step>{});
    EXPECT_TRUE(comes_before(steps, ahead, started));
    EXPECT_TRUE(comes_before(steps, started, behind));
  }
}

TEST_F(Overlaps, WorkThatPassedAHostFunctionCanStillRace) {
  const Region buffer = zeroed();
  const OpId function = host_function(one);
  on_thread(2);
  const OpId ahead = kernel(one, "ahead", {writing(buffer)});
  return_now(function);
  const OpId rival = kernel(other, "rival", {writing(buffer)});
  sync(other);
  sync(one);
  start(function);
  end(function);
  expect_only(FindingKind::race, rival, ahead);
}

TEST_F(Overlaps, WorkPassesAHostFunctionThatNeverEnded) {
  const OpId function = host_function(one);
  on_thread(2);
  const OpId ahead = launch(one);
  sync(one);
  return_now(function);
  const OpId behind = launch(one);
  start(function);
  EXPECT_TRUE(model().runs(ahead));
  EXPECT_FALSE(model().runs(behind));
  EXPECT_TRUE(schedule(model(), {}).has_value());
}

TEST_F(Overlaps, HostFunctionsThatHaveEndedHoldNothing) {
  const StreamId legacy = stream(StreamKind::legacy);
  const StreamId blocking = stream(StreamKind::blocking);
  for (int round = 0; round < 100; ++round) {
    const OpId earlier = host_function(blocking);
    start(earlier);
    end(earlier);
  }
  const OpId function = host_function(blocking);
  on_thread(2);
  launch(legacy);
  sync(legacy);
  return_now(function);
  start(function);
  end(function);
  EXPECT_TRUE(schedule(model(), {}).has_value());
}

TEST_F(Overlaps, WorkThatIsSurelyBehindAHostFunctionNeverPassesIt) {
  const OpId function = host_function(one);
  launch(one);
  sync(one);
  start(function);
  end(function);
  EXPECT_FALSE(schedule(Model(build()), {}).has_value());
}

TEST_F(Overlaps, ThousandsOfHostFunctionsDoNotAllPassEachOther) {
  std::vector<OpId> functions(2000);
  std::ranges::generate(functions, [&] { return host_function(one); });
  sync(one);
  for (const OpId function : functions) end(function);
  EXPECT_FALSE(schedule(Model(build()), {}).has_value());
}

// A correct program whose threads share streams, with a random moment for each call's effect.
class SharedStreams : public TraceBuilder {
 public:
  SharedStreams(uint64_t seed, const std::vector<StreamKind>& kinds) : random_(seed) {
    for (const StreamKind kind : kinds) lanes_.push_back({stream(kind), kind});
    for (Thread& thread : threads_) thread.event = event();
    for (int step = 0; step < 200 || !is_idle(); ++step) {
      const size_t actor = random_() % (threads_.size() + lanes_.size());
      if (actor < threads_.size()) {
        advance(actor, step < 200);
      } else {
        advance(lanes_.at(actor - threads_.size()));
      }
    }
  }

  // Each launch, with the start of each host function that was in a stream that it follows when it was
  // called.
  std::vector<std::pair<OpId, OpId>> sure_orders() {
    std::vector<std::pair<OpId, OpId>> orders;
    for (const auto [function, started] : starts_) {
      for (const Operation& work : trace().operations) {
        const Operation& queued = (*this)[function];
        if (work.is<Launch>() && queued.returned < work.entered && are_tied(lane_of(work), lane_of(queued)))
          orders.emplace_back(started, work.id);
      }
    }
    return orders;
  }

 private:
  struct Lane;
  // So many of each lane's operations.
  using Progress = std::map<const Lane*, size_t>;

  struct Lane {
    StreamId id;
    StreamKind kind;
    std::vector<std::pair<OpId, Progress>> queued;
    size_t done = 0;
    bool in_host_function = false;
  };

  struct Thread {
    EventId event;
    Progress recorded;
    OpId call;
    Lane* lane = nullptr;
    bool took_effect = false;
    Progress awaited;
  };

  static bool is_reached(const Progress& progress) {
    return std::ranges::all_of(progress, [](const auto& mark) { return mark.first->done >= mark.second; });
  }

  static bool are_tied(const Lane& one, const Lane& other) {
    return &one == &other ||
           std::set{one.kind, other.kind} == std::set{StreamKind::legacy, StreamKind::blocking};
  }

  const Lane& lane_of(const Operation& call) const {
    return *std::ranges::find(lanes_, call.stream, &Lane::id);
  }

  Progress all_ahead_of(const Lane& lane) const {
    Progress progress;
    for (const Lane& other : lanes_) {
      if (are_tied(lane, other)) progress[&other] = other.queued.size();
    }
    return progress;
  }

  bool is_idle() const {
    return std::ranges::none_of(threads_,
                                [](const Thread& thread) { return static_cast<bool>(thread.call); }) &&
           std::ranges::all_of(lanes_, [](const Lane& lane) { return lane.done == lane.queued.size(); });
  }

  void advance(size_t index, bool may_call) {
    Thread& thread = threads_.at(index);
    if (!thread.call) {
      on_thread(static_cast<uint32_t>(index + 1));
      if (may_call) enter(thread);
    } else if (!std::exchange(thread.took_effect, true)) {
      take_effect(thread);
    } else if (is_reached(thread.awaited)) {
      return_now(std::exchange(thread.call, {}));
    }
  }

  void enter(Thread& thread) {
    thread.lane = &lanes_.at(random_() % lanes_.size());
    thread.took_effect = false;
    thread.awaited = {};
    const StreamId in = thread.lane->id;
    switch (random_() % 6) {
      case 0: thread.call = launch(in); break;
      case 1: thread.call = host_function(in); break;
      case 2: thread.call = record(thread.event, in); break;
      case 3: thread.call = wait(in, thread.event); break;
      case 4: thread.call = sync(thread.event); break;
      default: thread.call = sync(in);
    }
  }

  void take_effect(Thread& thread) {
    const Operation& call = (*this)[thread.call];
    Lane& lane = *thread.lane;
    if (call.is<Sync>()) {
      thread.awaited = call.stream ? all_ahead_of(lane) : thread.recorded;
      return;
    }
    const auto* on_event = call.as<EventCall>();
    const bool waits = on_event != nullptr && on_event->action == EventCall::Action::wait;
    Progress ahead = all_ahead_of(lane);
    if (waits) ahead.insert(thread.recorded.begin(), thread.recorded.end());
    lane.queued.emplace_back(thread.call, std::move(ahead));
    if (on_event != nullptr && !waits) thread.recorded = {{&lane, lane.queued.size()}};
  }

  void advance(Lane& lane) {
    if (lane.done == lane.queued.size() || !is_reached(lane.queued[lane.done].second)) return;
    const OpId head = lane.queued[lane.done].first;
    if ((*this)[head].is<HostFunction>()) {
      on_thread(9);
      lane.in_host_function = !lane.in_host_function;
      if (lane.in_host_function) {
        starts_[head] = start(head);
        return;
      }
      end(head);
    }
    ++lane.done;
  }

  std::mt19937_64 random_;
  std::vector<Lane> lanes_;
  std::array<Thread, 3> threads_;
  std::map<OpId, OpId> starts_;
};

// Gives how many of the programs have no schedule, and checks the others'.
int unschedulable_among(uint64_t programs, const std::vector<StreamKind>& kinds) {
  int unschedulable = 0;
  for (uint64_t seed = 0; seed < programs; ++seed) {
    SCOPED_TRACE(seed);
    SharedStreams program(seed, kinds);
    const auto sure = program.sure_orders();
    const Model model(program.build());
    if (!schedule(model, {})) {
      ++unschedulable;
      continue;
    }
    for (const Operation& operation : model.operations())
      EXPECT_FALSE(model.precedence().ordered(operation.id, operation.id));
    for (const Plan& plan : {Plan{}, Plan{.order = Order::seeded, .seed = seed}}) {
      const std::vector<Step> steps = schedule(model, plan).value_or(std::vector<Step>{});
      EXPECT_FALSE(steps.empty());
      for (const auto [started, work] : sure) EXPECT_TRUE(comes_before(steps, started, work));
    }
  }
  return unschedulable;
}

using enum StreamKind;

TEST(SharedStreams, EveryRunThatHappenedCanBeReplayedAndKeepsWhatIsSure) {
  EXPECT_EQ(unschedulable_among(1000, {non_blocking, non_blocking}), 0);
  EXPECT_EQ(unschedulable_among(1000, {non_blocking, non_blocking, non_blocking}), 0);
  EXPECT_EQ(unschedulable_among(1000, {legacy, blocking}), 0);
}

// An overlap in the legacy stream can make one blocking stream seem to have waited for another.
TEST(SharedStreams, SoCanNearlyEveryRunWithSeveralBlockingStreams) {
  EXPECT_LE(unschedulable_among(1000, {legacy, blocking, blocking, non_blocking}), 5);
}

}  // namespace
}  // namespace culprit::testing
