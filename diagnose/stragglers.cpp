#include "diagnose/stragglers.h"

#include <algorithm>
#include <format>
#include <map>

#include "base/search.h"
#include "base/units.h"
#include "diagnose/names.h"

namespace culprit {
namespace {

constexpr size_t most_named = 3;

uint64_t last_seen(const Rank& rank) {
  return rank.process.started_unix_nanoseconds + static_cast<uint64_t>(rank.standing.as_of.count());
}

uint64_t last_call(const Rank& rank) {
  return last_seen(rank) - static_cast<uint64_t>(rank.standing.since_last_call.count());
}

// A folder also has launchers that never used the GPU, and the traces of earlier runs.
std::vector<size_t> members_of_job(std::span<const Rank> ranks, uint64_t started) {
  std::vector<size_t> members;
  for (size_t place = 0; place < ranks.size(); ++place) {
    if (ranks[place].standing.has_queued_work && last_seen(ranks[place]) >= started) members.push_back(place);
  }
  return members;
}

std::string what_keeps(const Rank& rank) {
  if (!rank.stalled_in.empty()) return "is in " + rank.stalled_in;
  if (rank.standing.state == ProcessState::killed) return "stopped calling CUDA, and was killed";
  if (rank.standing.state != ProcessState::running) return "has exited";
  if (!rank.standing.streams.empty()) return "is still at other work";
  return rank.standing.threads.empty() ? "is outside CUDA, with no work on its GPU" : "waits in a CUDA call";
}

std::string named(std::span<const Rank> ranks, std::span<const size_t> behind) {
  std::string text;
  for (const size_t place : behind.first(std::min(behind.size(), most_named))) {
    text += std::format("{}{}, which {}", text.empty() ? "" : "; ", ranks[place].trace.string(),
                        what_keeps(ranks[place]));
  }
  return behind.size() > most_named ? std::format("{}; and {} more", text, behind.size() - most_named) : text;
}

}  // namespace

Rank rank_of(const Trace& trace, Standing standing) {
  Rank rank{trace.path, trace.process, std::move(standing)};
  for (const Unfinished& oldest : rank.standing.streams) {
    if (!oldest.is_stalled || oldest.waits_for) continue;
    if (!rank.stalled_in.empty() && (rank.in_collective || !oldest.is_collective)) continue;
    rank.stalled_in = short_name(trace, oldest.operation);
    rank.in_collective = oldest.is_collective;
  }
  return rank;
}

// A collective waits for every rank, so those that are not in one hold up those that are. Other kernels may
// wait for peers too, but nothing shows that; it is assumed only where most ranks are stalled in the same.
Stragglers find_stragglers(std::span<const Rank> ranks) {
  const bool has_collective = std::ranges::any_of(ranks, &Rank::in_collective);
  std::map<std::string, size_t> counts;
  for (const Rank& rank : ranks) {
    if (!rank.stalled_in.empty() && rank.in_collective == has_collective) ++counts[rank.stalled_in];
  }
  if (counts.empty()) return {};
  const auto [commonest, waiting] =
      *std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; });
  uint64_t started = UINT64_MAX;
  for (const Rank& rank : ranks) {
    if (rank.stalled_in == commonest) started = std::min(started, rank.process.started_unix_nanoseconds);
  }

  const std::vector<size_t> members = members_of_job(ranks, started);
  std::vector<size_t> behind = members;
  std::erase_if(behind, [&](size_t place) { return ranks[place].in_collective || !has_collective; });
  if (behind.empty() && waiting > 1 && 2 * waiting > members.size()) {
    behind = members;
    std::erase_if(behind, [&](size_t place) { return ranks[place].stalled_in == commonest; });
  }
  std::ranges::stable_sort(behind, {}, [&](size_t place) { return last_call(ranks[place]); });

  const std::string others =
      std::format("{} of {} {} in {}", waiting, counted(members.size(), "process", "processes"),
                  waiting == 1 ? "is" : "are", commonest);
  if (!behind.empty()) return {behind, std::format("{}; fell behind: {}", others, named(ranks, behind))};
  return {{},
          others + (has_collective && waiting == members.size()
                        ? "; none fell behind, so look at the network, or for a rank whose trace is not here"
                        : "; none stands out")};
}

}  // namespace culprit
