#include "report/standing_report.h"

#include <algorithm>
#include <format>

#include "base/units.h"
#include "diagnose/describe.h"
#include "diagnose/names.h"
#include "report/operations_text.h"
#include "report/table.h"
#include "report/wrapping.h"

namespace culprit {
namespace {

double seconds(std::chrono::nanoseconds age) { return std::chrono::duration<double>(age).count(); }

std::string state_text(const Trace& trace, const Standing& standing) {
  const std::string process = std::format("process {} on {}", trace.process.pid, trace.process.host);
  const bool is_idle = standing.streams.empty() && standing.threads.empty();
  if (standing.state == ProcessState::exited)
    return is_idle ? "" : std::format("exited: {} left this unfinished", process);
  if (standing.state == ProcessState::killed) {
    return std::format("killed: {} was last seen {} into its trace, and never ran its exit handlers{}",
                       process, age_text(standing.as_of), is_idle ? "" : "; this was unfinished then");
  }
  return std::format("{}: {}, whose last recorded call returned {} ago{}", name_of(standing.state), process,
                     age_text(standing.since_last_call),
                     is_idle ? "; no work is unfinished, and no thread waits in CUDA" : "");
}

// The first row has four cells, and the frames go beside and below it.
void add_rows(std::vector<Row>& rows, Row first, const Origin& origin) {
  rows.push_back(std::move(first));
  for (bool is_first = true; const SourceFrame* frame : frames_to_show(origin, Role::guilty)) {
    if (!std::exchange(is_first, false)) rows.emplace_back(4);
    rows.back().insert(rows.back().end(), {function_text(*frame), frame->place()});
  }
  if (!origin.call.empty()) rows.push_back({"", "", "", "", "via", origin.call});
}

std::string remark_on(const Unfinished& oldest) {
  std::string remark =
      oldest.waits_for ? std::format("has not started: it waits for #{}", oldest.waits_for) : "";
  if (oldest.may_have_finished) remark = "may have finished: it leaves no breadcrumb";
  if (!oldest.operation.thread) remark = "its call has left the ring; CULPRIT_MAX_SIZE makes that larger";
  if (oldest.queued_behind == 0) return remark;
  return std::format("{}{}{} queued behind it", remark, remark.empty() ? "" : "; ",
                     counted(oldest.queued_behind, "more is", "more are"));
}

// A launch that has not returned has no shape in the trace.
std::string name_of_call(const Trace& trace, const OpenCall& call) {
  const std::string api = std::string(trace.api_name(call.operation()));
  const std::string kernel = call.kernel ? " of " + short_name(trace, call.operation()) : "";
  return api + kernel + (call.stream ? std::format(" on stream {}", call.stream) : "");
}

}  // namespace

std::string age_text(std::chrono::nanoseconds age) { return std::format("{:.1f} s", seconds(age)); }

std::string standing_text(const Trace& trace, Symbolizer& symbols, const Standing& standing) {
  const std::string state = state_text(trace, standing);
  if (state.empty()) return {};
  std::vector<Row> rows;
  std::vector<Row> remarks;
  for (const Unfinished& oldest : standing.streams) {
    const Operation& operation = oldest.operation;
    const std::string number = std::format("#{}", operation.id);
    add_rows(rows,
             {std::format("stream {}", operation.stream), age_text(oldest.age), number,
              headline(trace, operation)},
             origin_of(trace, symbols, operation));
    if (std::string remark = remark_on(oldest); !remark.empty())
      remarks.push_back({number, std::move(remark)});
  }
  for (const auto& [call, age] : standing.threads) {
    add_rows(rows,
             {std::format("thread {}", call.system_thread), age_text(age), "in", name_of_call(trace, call)},
             origin_of(trace, symbols, call.operation()));
  }
  size_t width = 0;
  for (const Row& row : rows) width = std::max(width, row.front().size());
  return wrapped("", state) + table_text(std::move(rows)) + table_text(std::move(remarks), width);
}

Json standing_json(const Trace& trace, Symbolizer& symbols, const Standing& standing) {
  Json streams = Json::array();
  for (const Unfinished& oldest : standing.streams) {
    Json& entry = streams.emplace_back(operation_json(trace, symbols, oldest.operation));
    entry.update({{"seconds", seconds(oldest.age)},
                  {"waits_for", oldest.waits_for ? Json(oldest.waits_for.value) : Json()},
                  {"queued_behind", oldest.queued_behind},
                  {"stalled", oldest.is_stalled},
                  {"may_have_finished", oldest.may_have_finished}});
  }
  Json threads = Json::array();
  for (const auto& [call, age] : standing.threads) {
    Json& entry = threads.emplace_back(operation_json(trace, symbols, call.operation()));
    entry.erase("id");
    entry.update({{"thread", call.system_thread}, {"seconds", seconds(age)}});
  }
  return {{"state", name_of(standing.state)},
          {"seconds_since_last_call", seconds(standing.since_last_call)},
          {"streams", std::move(streams)},
          {"threads", std::move(threads)}};
}

}  // namespace culprit
