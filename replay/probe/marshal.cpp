#include "replay/probe/marshal.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/assertion.h"

namespace culprit {

probe::MeetingLog& Marshal::log() {
  if (!log_) log_.emplace(sizeof(probe::MeetingLog), DeviceBuffer::Where::pinned);
  return *log_->as<probe::MeetingLog>();
}

void Marshal::survey_next_launch() {
  if (!tables_) tables_.emplace(sizeof(probe::SurveyTables));
  next_ = {.tables = tables_->as<probe::SurveyTables>(), .log = &log()};
}

Survey Marshal::surveyed() {
  const std::span found(log().conflicts,
                        std::min(std::exchange(log().conflict_count, 0), probe::most_conflicts));
  if (found.empty() || !tables_) return {};
  std::array<uint64_t, 2> ticks{};
  check(cuda().cuMemcpyDtoH(ticks.data(), tables_->address() + offsetof(probe::SurveyTables, ticks),
                            sizeof ticks),
        "looking for races");
  const uint64_t microseconds = ((ticks[1] - std::min(ticks[0], ticks[1]) + 1) << probe::tick_bits) / 1000;
  return {{found.begin(), found.end()}, static_cast<uint32_t>(std::min<uint64_t>(microseconds, UINT32_MAX))};
}

void Marshal::hold_in_next_launch(const Conflict& conflict, probe::Lead lead) {
  ensure(held_ < probe::most_meetings, "meetings are collected before the log is full");
  next_ = {.met = &log().met[held_++], .conflict = conflict, .lead = lead};
}

std::vector<bool> Marshal::meetings() {
  std::vector<bool> met;
  for (uint32_t& flag : std::span(log().met, std::exchange(held_, 0)))
    met.push_back(std::exchange(flag, 0) != 0);
  return met;
}

std::optional<probe::Meeting> Marshal::begin_launch(CUstream stream) {
  if (next_ && next_->tables != nullptr) {
    check(cuda().cuMemsetD8Async(reinterpret_cast<CUdeviceptr>(next_->tables), 0, sizeof(probe::SurveyTables),
                                 stream),
          "looking for races");
  }
  return std::exchange(next_, std::nullopt);
}

}  // namespace culprit
