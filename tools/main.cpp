// What every subcommand does first and last. Each has its flags and its work in the file of its name.

#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "base/error.h"
#include "base/log.h"
#include "base/standard_streams.h"
#include "base/timings.h"
#include "live/subprocess.h"
#include "tools/command_line.h"
#include "tools/commands.h"
#include "tools/exit_code.h"

namespace culprit {
namespace {

int complain(std::string_view message, ExitCode code) {
  say(message);
  return code;
}

constexpr const char* out_of_host_memory = "this needs more memory than the process may have";

// nlohmann::json allocates in its destructor, where no handler can catch the failure.
void report_memory_at_termination() {
  static const std::terminate_handler usual = std::set_terminate([] {
    try {
      if (std::current_exception()) throw;
    } catch (const std::bad_alloc&) {
      // `say` would allocate.
      std::cerr << "culprit: " << out_of_host_memory << '\n';
      std::_Exit(exit_cannot_tell);
    } catch (...) {
      usual();
    }
    usual();
  });
}

// A reader that has seen enough, as `head` soon has, must not cost the files that are still to be written.
// The signal is caught and not ignored, because the user's program would inherit an ignored one.
void outlive_broken_pipes() {
  if (std::signal(SIGPIPE, [](int) {}) == SIG_IGN) std::signal(SIGPIPE, SIG_IGN);
}

bool output_has_no_reader() {
  pollfd output{.fd = STDOUT_FILENO};
  return poll(&output, 1, 0) == 1 && (output.revents & (POLLERR | POLLHUP)) != 0;
}

void print_timings() {
  constexpr std::string_view row = "{:<24} {:>9} {:>8}";
  say(std::format(row, "phase", "seconds", "replays"));
  for (const PhaseTotal& phase : phase_totals())
    say(std::format(row, phase.name, std::format("{:.3f}", phase.time.count()), phase.replays));
}

int run(CommandLine& line) {
  const Phase rest("other");
  try {
    for (const auto add : {add_hunt, add_record, add_explain, add_show, add_replay, add_fuzz, add_check,
                           add_minimize, add_pack, add_export, add_sweep, add_doctor}) {
      add(line);
    }
    const int exit_code = line.run();
    if (!std::cout.flush() && !output_has_no_reader()) throw BadInput("cannot write to standard output");
    return exit_code;
  } catch (const BadInput& problem) {
    return complain(problem.what(), exit_bad_input);
  } catch (const std::bad_alloc&) {
    return complain(out_of_host_memory, exit_cannot_tell);
  } catch (const std::exception& problem) {
    return complain(problem.what(), exit_cannot_tell);
  }
}

}  // namespace
}  // namespace culprit

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only a lack of memory could throw
  culprit::reserve_closed_standard_streams();
  culprit::report_memory_at_termination();
  culprit::outlive_broken_pipes();
  culprit::CommandLine line({argv + 1, argv + argc});
  const int exit_code = culprit::run(line);
  if (line.wants_timings()) culprit::print_timings();
  // `record` gives the negative of the signal that killed its program.
  return exit_code < 0 ? culprit::exit_like({.signal = -exit_code}) : exit_code;
}
