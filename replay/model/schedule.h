#pragma once

#include "replay/model/model.h"

namespace culprit {

struct Step {
  enum class Kind {
    // A queued operation takes its turn.
    run,
    // A call returns to the host, with all that it waits for behind it.
    return_from,
  };
  Kind kind{};
  OpId operation;
  bool operator==(const Step&) const = default;
};

// Lays a plan out as one sequence that CUDA allows. The host keeps its recorded sequence, and only what the
// GPU may delay moves. Nothing if the plan's waits contradict the program's own.
std::optional<std::vector<Step>> schedule(const Model& model, const Plan& plan);

// A seed whose order runs the stream's work as late as it can.
uint64_t seed_delaying(const Model& model, StreamId stream);
// The streams that have work; as many seeds, from zero, delay each in turn.
std::vector<StreamId> working_streams(const Model& model);

// Just the launches, copies and memsets.
std::vector<OpId> work_order(const Model& model, const std::vector<Step>& steps);

}  // namespace culprit
