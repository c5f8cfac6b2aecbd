#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "base/hash.h"
#include "capture_format/result.h"
#include "replay/model/plan.h"
#include "verdict/effect.h"
#include "verdict/instruction.h"

namespace culprit {

struct Outcome {
  // The fatal error that ended the run, if one did.
  Result fault;
  // What was running then. One operation, where they ran one at a time.
  std::vector<OpId> running;
  bool timed_out = false;
  // One for each of the model's readbacks; empty where the run did not get that far.
  std::vector<std::optional<Hash>> readbacks;
  double seconds = 0;
  // For a plan that probes: its footprints, serialized.
  std::string footprints;
  // For one that peeks: each range's bytes, one after another.
  std::string peeked;
  // One for each of its experiments.
  std::vector<Effect> effects;
  // The run left state behind that its process cannot undo, so the next needs a new worker.
  bool spent_worker = false;
  // For a plan that locates: the answers to each query.
  std::vector<std::vector<Instruction>> instructions;
};

// The budget of the whole command ran out.
struct OutOfTime : std::exception {};

class Runner {
 public:
  virtual ~Runner() = default;
  // Every plan starts from the same state. Throws CannotTell, BadInput or OutOfTime.
  // Experiments go by the footprints of the first plan that probed, so one must have.
  virtual Outcome run(const Plan& plan) = 0;
  // Lets it get ready for them while other plans run.
  virtual void expect_instrumented_plans() {}
};

// Why a worker could not run a plan.
struct Refusal {
  enum class Kind { cannot_tell, bad_input, addresses_taken, sanitizer_unavailable };
  Kind kind{};
  std::string message;
};

using Reply = std::variant<Outcome, Refusal>;

std::string encode_reply(const Reply& reply);
Reply decode_reply(std::string_view message);

}  // namespace culprit
