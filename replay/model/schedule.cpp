#include "replay/model/schedule.h"

#include <algorithm>
#include <set>

namespace culprit {
namespace {

// Stream priorities with a few change points: the PCT method. Whatever the lowest stream holds runs as late
// as it can, which flips every pair that starts there. Consecutive seeds take turns at which stream that is,
// so one missing wait among n streams shows within n runs; the next 2n seeds add one and two change points.
class Priorities {
 public:
  Priorities(const Model& model, uint64_t seed) : seed_(seed) {
    const std::vector<StreamId> working = working_streams(model);
    const auto work = static_cast<uint64_t>(std::ranges::count_if(model.operations(), is_work));
    if (working.empty()) return;
    demote(working[seed % working.size()]);
    for (uint64_t point = 0; point < seed / working.size() % 3; ++point) {
      change_points_.insert(seeded_draw(~seed, point) % work + 1);
    }
  }

  // The lowest rank runs first.
  uint64_t rank(StreamId stream) const {
    const auto demoted = demoted_.find(stream);
    return demoted != demoted_.end() ? demoted->second : seeded_draw(seed_, stream.value) >> 1;
  }

  void ran(StreamId stream, uint64_t work_done) {
    if (change_points_.contains(work_done)) demote(stream);
  }

 private:
  void demote(StreamId stream) { demoted_[stream] = next_demotion_++; }

  uint64_t seed_;
  std::set<uint64_t> change_points_;
  std::map<StreamId, uint64_t> demoted_;
  uint64_t next_demotion_ = uint64_t{1} << 63;
};

class Scheduler {
 public:
  Scheduler(const Model& model, const Plan& plan)
      : model_(model),
        precedence_(model.precedence()),
        done_(model.operations().size()),
        next_in_stream_(model.operations().size()) {
    for (const Wait wait : plan.waits) extra_waits_[wait.operation].push_back(wait.after);
    if (plan.order == Order::seeded) {
      priorities_.emplace(model, plan.seed);
      seeded_steps_ = plan.seeded_steps.value_or(UINT64_MAX);
    }
    for (const auto& [stream, queued] : precedence_.streams()) {
      for (const OpId id : queued) {
        if (!model.runs(id)) break;
        ++unrun_;
        if (const OpId previous = precedence_.previous(id)) next_in_stream_[previous] = id;
      }
    }
  }

  std::optional<std::vector<Step>> finish() && {
    // The further the host is ahead, the more there is to reorder. In the order of issue it goes last.
    while (seeded() ? advance_host() || run_next() : run_next() || advance_host()) {
    }
    if (unrun_ != 0 || host_position_ != model_.host_sequence().size()) return std::nullopt;
    return std::move(steps_);
  }

 private:
  bool seeded() const { return work_done_ < seeded_steps_; }
  const Operation& at(OpId id) const { return model_.trace()[id]; }

  bool advance_host() {
    if (host_position_ == model_.host_sequence().size()) return false;
    const auto [kind, id] = model_.host_sequence()[host_position_];
    const bool queued = is_queued(at(id));
    if (kind == HostStep::Kind::issue) {
      issued_ = id;
      const OpId previous = precedence_.previous(id);
      if (queued && model_.runs(id) && (!previous || done_[previous])) consider(id);
      if (at(id).is<HostFunctionRun>()) mark_done(id);
    } else {
      const auto is_done = [&](OpId earlier) -> bool { return done_[earlier]; };
      if (!std::ranges::all_of(precedence_.awaited(id), is_done, &Mark::operation)) return false;
      if (!queued && !std::ranges::all_of(model_.reuse_waits(id), is_done)) return false;
      steps_.push_back({Step::Kind::return_from, id});
      if (!queued) mark_done(id);
    }
    ++host_position_;
    return true;
  }

  bool run_next() {
    if (ready_.empty()) return false;
    const OpId id = ready_.extract(ready_.begin()).value().second;
    steps_.push_back({Step::Kind::run, id});
    --unrun_;
    if (is_work(at(id)) && seeded()) {
      priorities_->ran(at(id).stream, ++work_done_);
      if (!seeded()) {
        for (const auto& [rank, waiting] : std::exchange(ready_, {})) consider(waiting);
      }
    }
    mark_done(id);
    if (const OpId next = next_in_stream_[id]; next && next <= issued_) consider(next);
    return true;
  }

  void mark_done(OpId id) {
    done_[id] = true;
    if (auto blocked = blocked_on_.extract(id)) {
      for (const OpId waiting : blocked.mapped()) consider(waiting);
    }
  }

  // Takes an issued operation at the head of its stream.
  void consider(OpId id) {
    if (const OpId blocker = blocker_of(id)) {
      blocked_on_[blocker].push_back(id);
    } else {
      ready_.emplace(seeded() ? priorities_->rank(at(id).stream) : 0, id);
    }
  }

  OpId blocker_of(OpId id) const {
    OpId blocker;
    const auto require = [&](OpId earlier) {
      if (earlier && !done_[earlier]) blocker = earlier;
    };
    const auto require_ended = [&](OpId earlier) {
      require(earlier);
      require(precedence_.end_of(earlier));
    };
    require(precedence_.previous(id));
    for (const Mark mark : precedence_.waits(id)) require(mark.operation);
    std::ranges::for_each(precedence_.held_by(id), require_ended);
    std::ranges::for_each(model_.reuse_waits(id), require_ended);
    if (const auto extra = extra_waits_.find(id); extra != extra_waits_.end()) {
      std::ranges::for_each(extra->second, require_ended);
    }
    return blocker;
  }

  const Model& model_;
  const Precedence& precedence_;
  std::unordered_map<OpId, std::vector<OpId>> extra_waits_;
  std::optional<Priorities> priorities_;
  uint64_t seeded_steps_ = 0;

  PerOperation<bool> done_;
  PerOperation<OpId> next_in_stream_;
  std::unordered_map<OpId, std::vector<OpId>> blocked_on_;
  std::set<std::pair<uint64_t, OpId>> ready_;
  size_t host_position_ = 0;
  OpId issued_;
  uint64_t work_done_ = 0;
  uint64_t unrun_ = 0;
  std::vector<Step> steps_;
};

}  // namespace

std::optional<std::vector<Step>> schedule(const Model& model, const Plan& plan) {
  return Scheduler(model, plan).finish();
}

std::vector<StreamId> working_streams(const Model& model) {
  std::vector<StreamId> working;
  for (const auto& [stream, queued] : model.precedence().streams()) {
    if (std::ranges::any_of(queued, [&](OpId id) { return is_work(model.trace()[id]); })) {
      working.push_back(stream);
    }
  }
  return working;
}

uint64_t seed_delaying(const Model& model, StreamId stream) {
  const std::vector<StreamId> working = working_streams(model);
  return static_cast<uint64_t>(std::ranges::find(working, stream) - working.begin());
}

std::vector<OpId> work_order(const Model& model, const std::vector<Step>& steps) {
  std::vector<OpId> order;
  for (const Step step : steps) {
    if (step.kind == Step::Kind::run && is_work(model.trace()[step.operation])) {
      order.push_back(step.operation);
    }
  }
  return order;
}

}  // namespace culprit
