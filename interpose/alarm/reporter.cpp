#include "interpose/alarm/reporter.h"

#include <format>

#include "interpose/alarm/child.h"
#include "interpose/own_file.h"

namespace culprit {
namespace {

constexpr std::chrono::seconds time_for_report{10};

// Found as the recorder loads. Asking takes the loader's lock, which a thread that hangs may hold.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): only if there is no memory for a path
const std::filesystem::path& program =
    *new std::filesystem::path(recorders_file().replace_filename("culprit-reporter"));

}  // namespace

std::string run_reporter(const TraceOutput& output, Occasion occasion, int answer) {
  const Descriptor trace = output.writer->open_for_reading();
  const std::string problem = run_child(
      {{program, output.path, std::string(name_of(occasion))}, {}, trace.get(), answer, time_for_report});
  if (problem.empty()) return {};
  return std::format("there is no report, because {} {}; run: culprit explain {}", program.string(), problem,
                     output.path.string());
}

}  // namespace culprit
