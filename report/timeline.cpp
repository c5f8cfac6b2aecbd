#include "report/timeline.h"

#include <algorithm>

#include "diagnose/describe.h"
#include "diagnose/names.h"
#include "report/json_report.h"
#include "report/neighbourhood.h"

namespace culprit {
namespace {

// The format has processes and threads. Two processes stand for the host and the GPU.
constexpr int host_process = 1;
constexpr int gpu_process = 2;

class Timeline {
 public:
  Timeline(const Trace& trace, std::ostream& out)
      : trace_(trace),
        out_(out),
        precedence_(trace.operations),
        begins_(trace.operations.size()),
        ends_(begins_) {
    // A snapshot's operations have no time, a graph's nodes share one, and threads overlap. Each gets a
    // moment of its own, so that the order of issue holds and no two slices of a track overlap.
    uint64_t now = 0;
    for (const Operation& operation : trace.operations)
      begins_[operation.id] = now = std::max(now + 2, std::min(operation.nanoseconds, uint64_t{1} << 60));
    for (const Operation& operation : trace.operations) {
      const auto end_here = [&](OpId work) {
        if (work && work < operation.id) ends_[work] = std::min(ends_[work], begins_[operation.id]);
      };
      ends_[operation.id] = is_queued(operation) && operation.succeeded() && !waits_for_itself(operation)
                                ? now + 1
                                : begins_[operation.id] + 1;
      end_here(precedence_.previous(operation.id));
      for (const Mark mark : precedence_.awaited(operation.id)) end_here(mark.operation);
    }
  }

  void write(Symbolizer& symbols, std::span<const OpId> operations) {
    out_ << R"({"displayTimeUnit":"ns","traceEvents":[)";
    name("process_name", {{"pid", host_process}}, trace_.process.program + ": calls");
    name("process_name", {{"pid", gpu_process}}, "queued on the GPU");
    for (const OpId id : operations) {
      add_slice(symbols, trace_[id]);
      for (const Frontier* frontier : {&precedence_.waits(id), &precedence_.awaited(id)}) {
        for (const Mark mark : *frontier) {
          if (mark.operation < id && std::ranges::binary_search(operations, mark.operation))
            add_flow(mark.operation, id);
        }
      }
    }
    out_ << "\n]}\n";
  }

 private:
  Json track_of(const Operation& operation) const {
    const StreamId lane = operation.succeeded() ? lane_of(operation) : StreamId{};
    // Thread ids are shared between processes.
    return lane ? Json{{"pid", gpu_process}, {"tid", 1'000'000 + lane.value}}
                : Json{{"pid", host_process}, {"tid", 10 + operation.thread.value}};
  }

  void emit(Json event, const Json& more) {
    event.update(more);
    out_ << (std::exchange(started_, true) ? ",\n" : "\n")
         << event.dump(-1, ' ', true, Json::error_handler_t::replace);
  }

  void name(std::string_view what, const Json& track, const std::string& text) {
    emit(track, {{"ph", "M"}, {"name", what}, {"args", {{"name", text}}}});
  }

  static double microseconds(uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e3; }

  void add_slice(Symbolizer& symbols, const Operation& operation) {
    const Json track = track_of(operation);
    if (named_.insert(track["tid"].get<uint64_t>()).second) {
      name("thread_name", track,
           track["pid"] == gpu_process ? std::format("stream {}", operation.stream)
                                       : std::format("thread {}", operation.thread));
    }
    Json arguments = operation_json(trace_, symbols, operation);
    arguments["details"] = details(trace_, operation);
    if (!operation.succeeded()) arguments["error"] = error_name(operation.result);
    emit(track, {{"ph", "X"},
                 {"name", short_name(trace_, operation)},
                 {"cat", kind_name(operation)},
                 {"ts", microseconds(begins_[operation.id])},
                 {"dur", microseconds(ends_[operation.id] - begins_[operation.id])},
                 {"args", std::move(arguments)}});
  }

  void add_flow(OpId from, OpId to) {
    ++flows_;
    for (const auto& [phase, id] : {std::pair("s", from), std::pair("f", to)}) {
      emit(track_of(trace_[id]), {{"ph", phase},
                                  {"bp", "e"},
                                  {"name", "wait"},
                                  {"cat", "wait"},
                                  {"id", flows_},
                                  {"ts", microseconds(begins_[id])}});
    }
  }

  const Trace& trace_;
  std::ostream& out_;
  Precedence precedence_;
  PerOperation<uint64_t> begins_;
  PerOperation<uint64_t> ends_;
  std::set<uint64_t> named_;
  uint64_t flows_ = 0;
  bool started_ = false;
};

}  // namespace

void write_timeline(const Trace& trace, Symbolizer& symbols, std::span<const OpId> operations,
                    std::ostream& out) {
  Timeline(trace, out).write(symbols, operations);
}

}  // namespace culprit
