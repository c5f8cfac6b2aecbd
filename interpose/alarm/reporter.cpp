#include "interpose/alarm/reporter.h"

#include <dlfcn.h>

#include <format>

#include "interpose/alarm/child.h"

namespace culprit {
namespace {

constexpr std::chrono::seconds time_for_report{10};

std::filesystem::path reporter_program() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&reporter_program), &self);
  return std::filesystem::path(self.dli_fname).replace_filename("culprit-reporter");
}

// Found as the recorder loads. Asking takes the loader's lock, which a thread that hangs may hold.
const std::filesystem::path& program = *new std::filesystem::path(reporter_program());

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
