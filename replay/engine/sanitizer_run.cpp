#include "replay/engine/sanitizer_run.h"

#include <sys/mman.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <sstream>

#include "base/error.h"
#include "base/search.h"
#include "replay/probe/sanitizer_api.h"

namespace culprit {
namespace {

std::optional<uint64_t> number_after(std::string_view text, size_t position, int base) {
  uint64_t number = 0;
  if (position > text.size() ||
      std::from_chars(text.begin() + position, text.end(), number, base).ec != std::errc{}) {
    return std::nullopt;
  }
  return number;
}

// "=========     and Read access at gather(int*)+0x90 in /src/join.cu:131 [1024 hazards]"
std::optional<RacecheckAccess> parse_access(std::string_view line) {
  const size_t access = line.find(" access at ");
  const size_t offset = line.rfind("+0x");
  if (access == std::string_view::npos || offset == std::string_view::npos) return std::nullopt;
  RacecheckAccess result{line.substr(0, access).ends_with("Write"),
                         number_after(line, offset + 3, 16).value_or(0)};
  if (const size_t in = line.find(" in ", offset); in != std::string_view::npos) {
    const std::string_view place = line.substr(in + 4);
    result.line = std::filesystem::path(place.substr(0, place.find(" ["))).filename();
  }
  return result;
}

}  // namespace

std::optional<SanitizerRun> run_under_sanitizer(WorkerRunner::Options options, const Plan& plan,
                                                const std::vector<std::string>& tool_options) {
  const auto program = find_compute_sanitizer();
  if (!program) return std::nullopt;
  const Descriptor log(memfd_create("culprit-sanitizer-log", MFD_CLOEXEC));
  const std::string log_path = std::format("/proc/{}/fd/{}", getpid(), log.get());
  // The replayer asks the driver about symbols that may not exist, and those failures are not the program's.
  options.launcher = {*program, "--log-file", log_path, "--report-api-errors", "no"};
  options.launcher.insert(options.launcher.end(), tool_options.begin(), tool_options.end());

  const auto read_log = [&] { return (std::ostringstream() << std::ifstream(log_path).rdbuf()).str(); };
  try {
    Outcome outcome = WorkerRunner(std::move(options)).run(plan);
    return SanitizerRun{std::move(outcome), read_log()};
  } catch (const CannotTell& problem) {
    throw CannotTell(std::format("under compute-sanitizer, {} {:.200}", problem.what(), read_log()));
  }
}

std::optional<uint64_t> errors_in(std::string_view log) {
  constexpr std::string_view summary = " SUMMARY: ";
  const size_t found = log.rfind(summary);
  return found == std::string_view::npos ? std::nullopt : number_after(log, found + summary.size(), 10);
}

std::vector<RacecheckAccess> racecheck_errors(std::string_view log) {
  std::vector<RacecheckAccess> accesses;
  std::istringstream lines{std::string(log)};
  bool in_error = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.find("Race reported between") != std::string::npos) {
      in_error = line.find("Error: ") != std::string::npos;
    }
    const auto access = in_error ? parse_access(line) : std::nullopt;
    if (access && !contains(accesses, *access)) accesses.push_back(*access);
  }
  return accesses;
}

}  // namespace culprit
