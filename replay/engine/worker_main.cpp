// culprit-worker TRACE plain|patched|unpatched WHY_UNPATCHED GPU: runs the plans that culprit sends it.

#include <sys/prctl.h>

#include <csignal>
#include <cstdio>

#include "base/assertion.h"
#include "base/error.h"
#include "replay/engine/channel.h"
#include "replay/engine/run.h"
#include "replay/model/footprint_file.h"
#include "replay/model/kernel_code.h"

namespace culprit {
namespace {

void run_plans(Channel& channel, const Model& model, const std::optional<Instruments>& instruments) {
  std::optional<Machine> machine;
  try {
    machine.emplace(model, instruments);
  } catch (const DriverError& problem) {
    // That is how the API refuses a device.
    const bool refused =
        problem.result == Result{CUDA_ERROR_UNKNOWN} || problem.result == Result{CUDA_ERROR_NOT_SUPPORTED};
    if (refused && instruments && instruments->sanitizer != nullptr) {
      throw SanitizerUnavailable(problem.what());
    }
    throw;
  }
  const bool lasts_one_run = uses_device_heap(model);
  std::optional<Footprints> footprints;
  while (const auto request = channel.receive()) {
    const Plan plan = parse_plan(*request);
    // They follow the first plan that needs them.
    if (plan.needs_footprints() && !footprints) {
      const std::string sent = channel.receive().value_or("");
      footprints = deserialize(std::as_bytes(std::span(sent)), model);
      ensure(footprints.has_value(), "a measurement comes first");
    }
    Outcome outcome = plan.is<task::Experiments>()  ? run_experiments(model, *machine, plan, *footprints)
                      : plan.is<task::Provenance>() ? run_provenance(model, *machine, plan, *footprints)
                                                    : run_plan(model, *machine, plan);
    if (machine->probe && machine->probe->has_crowded_out() && !outcome.fault && !lasts_one_run)
      outcome = run_plan(model, *machine, plan);
    outcome.spent_worker |= lasts_one_run;
    channel.send(encode_reply(std::move(outcome)));
  }
}

void serve(const char* trace_path, std::string_view mode, const char* why_not, const char* gpu) {
  Channel channel{Descriptor(Channel::worker_descriptor)};
  const auto refuse = [&](Refusal::Kind kind, const std::exception& problem) {
    channel.send(encode_reply(Refusal{kind, problem.what()}));
  };
  try {
    const Model model(read_trace(trace_path), GpuId{static_cast<uint32_t>(std::stoul(gpu))});
    fence_off_pools(model);
    std::optional<SanitizerApi> sanitizer;
    std::optional<Instruments> instruments;
    if (mode == "patched") instruments = {&sanitizer.emplace()};
    if (mode == "unpatched") instruments = {nullptr, why_not};
    run_plans(channel, model, instruments);
  } catch (const AddressesTaken& problem) {
    refuse(Refusal::Kind::addresses_taken, problem);
  } catch (const SanitizerUnavailable& problem) {
    refuse(Refusal::Kind::sanitizer_unavailable, problem);
  } catch (const BadInput& problem) {
    refuse(Refusal::Kind::bad_input, problem);
  } catch (const std::exception& problem) {
    refuse(Refusal::Kind::cannot_tell, problem);
  }
  // Stays until culprit has read the reply.
  while (channel.receive()) {
  }
}

}  // namespace
}  // namespace culprit

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): culprit reports a worker that dies
  if (argc != 5) {
    std::fputs("culprit-worker is started by culprit; use `culprit replay`\n", stderr);
    return 2;
  }
  // A kernel that never ends must not outlive the command that started it.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  culprit::serve(argv[1], argv[2], argv[3], argv[4]);
}
