#include "diagnose/standing.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/search.h"
#include "capture_format/order/graph_expansion.h"
#include "diagnose/collectives.h"
#include "diagnose/progress.h"

namespace culprit {
namespace {

using std::chrono::nanoseconds;

nanoseconds age_at(nanoseconds moment, uint64_t since) {
  return moment - nanoseconds(std::min(since, static_cast<uint64_t>(moment.count())));
}

// A stream that the status does not list had reached its last breadcrumb.
std::vector<Breadcrumb> breadcrumbs_in(const Trace& trace, const Status& status) {
  std::map<StreamId, Tick> limits;
  for (const BusyStream& busy : status.streams) limits[busy.stream] = busy.reached;
  std::map<StreamId, Tick> reached;
  for (const Operation& operation : trace.operations) {
    if (!operation.left_breadcrumb) continue;
    const Tick limit = limits.try_emplace(operation.stream, status.tick).first->second;
    if (recorded_tick(trace, operation.returned) <= limit)
      reached[operation.stream] = std::max(reached[operation.stream], operation.returned);
  }
  std::vector<Breadcrumb> crumbs;
  crumbs.reserve(reached.size());
  for (const auto [stream, tick] : reached) crumbs.push_back({stream, tick});
  return crumbs;
}

bool is_collective(const Trace& trace, const Body& body) {
  if (const auto* launch = std::get_if<Launch>(&body))
    return is_nccl_kernel(trace.kernels.at(launch->kernel));
  const auto* launch = std::get_if<GraphLaunch>(&body);
  const Graph* graph = launch != nullptr ? value_at(trace.graphs, launch->graph) : nullptr;
  return graph != nullptr && std::ranges::any_of(graph->nodes, [&](const GraphNode& node) {
           return std::holds_alternative<Launch>(node.body) && is_collective(trace, node.body);
         });
}

// Breadcrumbs cannot go inside a graph, so it counts as a whole.
bool takes_time(const Operation& operation) {
  return operation.succeeded() && !operation.in_graph &&
         (is_work(operation) || (operation.stream && operation.is<HostFunction, GraphLaunch>()));
}

std::vector<Unfinished> oldest_unfinished(const Trace& trace, const Status& status, nanoseconds as_of) {
  const Precedence precedence(trace.operations);
  const PerOperation<Progress> progress = find_progress(trace, precedence, breadcrumbs_in(trace, status));
  std::vector<Unfinished> oldest;
  std::map<StreamId, size_t> places;
  for (const Operation& operation : trace.operations) {
    if (!takes_time(operation) || progress[operation.id].finished) continue;
    // A wait may have ended since the sample.
    if (!operation.is<HostFunction>() && precedence.known_complete_at(operation.id) != Precedence::never)
      continue;
    if (const size_t* place = value_at(places, operation.stream)) {
      ++oldest[*place].queued_behind;
    } else if (recorded_tick(trace, operation.entered) <= status.tick) {
      const BusyStream* busy = first_with(status.streams, operation.stream, &BusyStream::stream);
      // The gap that stands for work which has left the ring has no thread, and no time.
      const uint64_t queued_at = !operation.thread && busy != nullptr ? busy->since : operation.nanoseconds;
      const OpId blocker = progress[operation.id].waits_for;
      places[operation.stream] = oldest.size();
      oldest.push_back({.operation = operation,
                        .age = age_at(as_of, queued_at),
                        .waits_for = blocker && trace[blocker].in_graph ? trace[blocker].in_graph : blocker,
                        .is_stalled = busy != nullptr && busy->since < status.nanoseconds,
                        .may_have_finished = !blocker && !operation.left_breadcrumb &&
                                             !operation.is<HostFunction, GraphLaunch>(),
                        .is_collective = is_opaque(operation) || is_collective(trace, operation.body)});
    }
  }
  return oldest;
}

// A call that has returned since the sample is in the trace, or its thread has made a later one.
std::vector<WaitingThread> waiting_threads(const Trace& trace, const Status& status, nanoseconds as_of) {
  std::map<ThreadId, Tick> last_entered;
  for (const Operation& operation : trace.operations) {
    if (operation.api && !operation.in_graph)
      last_entered[operation.thread] = recorded_tick(trace, operation.entered);
  }
  std::vector<WaitingThread> threads;
  for (const OpenCall& call : status.calls) {
    if (last_entered[call.thread] < call.entered) threads.push_back({call, age_at(as_of, call.since)});
  }
  std::ranges::stable_sort(threads, std::greater(), &WaitingThread::age);
  return threads;
}

}  // namespace

Standing standing_of(const Trace& trace, const Status& status, std::optional<nanoseconds> now) {
  uint64_t last_call = 0;
  for (const Operation& operation : trace.operations) last_call = std::max(last_call, operation.nanoseconds);
  const uint64_t last_sign = std::min<uint64_t>(std::max(last_call, status.nanoseconds), INT64_MAX);
  Standing standing{.state = now ? (status.exiting ? ProcessState::exiting : ProcessState::running)
                                 : (status.exiting ? ProcessState::exited : ProcessState::killed),
                    .as_of = std::max(nanoseconds(last_sign), now.value_or(nanoseconds{})),
                    .has_queued_work = std::ranges::any_of(trace.operations, is_work)};
  standing.since_last_call = age_at(standing.as_of, last_call);
  if (now || !status.streams.empty()) standing.streams = oldest_unfinished(trace, status, standing.as_of);
  standing.threads = waiting_threads(trace, status, standing.as_of);
  if (!now) {
    // Any process may end with work under way. Only what had stood still for a while says something.
    std::erase_if(standing.streams, [](const Unfinished& oldest) { return !oldest.is_stalled; });
    std::erase_if(standing.threads,
                  [&](const WaitingThread& thread) { return thread.call.since >= status.nanoseconds; });
  }
  return standing;
}

std::optional<Standing> read_standing(const Trace& trace, bool is_running) {
  if (trace.first_fatal_error() != nullptr) return std::nullopt;
  std::optional<Status> status;
  try {
    status = read_status(trace, is_running);
  } catch (const BadInput& problem) {
    throw BadInput(std::format("cannot read {}: {}", trace.path.string(), problem.what()));
  }
  if (!status) return std::nullopt;
  const nanoseconds now =
      age_at(std::chrono::system_clock::now().time_since_epoch(), trace.process.started_unix_nanoseconds);
  return standing_of(trace, *status, is_running ? std::optional(now) : std::nullopt);
}

}  // namespace culprit
