// culprit-worker TRACE: runs the plans that culprit sends it, until one faults.

#include <sys/prctl.h>

#include <csignal>
#include <cstdio>

#include "capture_format/error.h"
#include "replay/engine/channel.h"
#include "replay/engine/run.h"

namespace culprit {
namespace {

[[noreturn]] void serve(const char* trace_path) {
  Channel channel{Descriptor(Channel::worker_descriptor)};
  try {
    const Model model(read_trace(trace_path));
    Machine machine(model);
    while (const auto request = channel.receive())
      channel.send(encode_reply(run_plan(model, machine, parse_plan(*request))));
  } catch (const AddressesTaken& problem) {
    channel.send(encode_reply(Refusal{Refusal::Kind::addresses_taken, problem.what()}));
  } catch (const BadInput& problem) {
    channel.send(encode_reply(Refusal{Refusal::Kind::bad_input, problem.what()}));
  } catch (const std::exception& problem) {
    channel.send(encode_reply(Refusal{Refusal::Kind::cannot_tell, problem.what()}));
  }
  // Stays until culprit has read the reply, and leaves the driver nothing to tear down.
  while (channel.receive()) {
  }
  _exit(0);
}

}  // namespace
}  // namespace culprit

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): culprit reports a worker that dies
  if (argc != 2) {
    std::fputs("culprit-worker is started by culprit; use `culprit replay`\n", stderr);
    return 2;
  }
  // A kernel that never ends must not outlive the command that started it.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  culprit::serve(argv[1]);
}
