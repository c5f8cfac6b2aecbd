#pragma once

#include "replay/prove/investigation.h"

// One way of proving for each kind of suspect. Each adds a finding to the report if it gets evidence, and
// says whether the suspect is dealt with: proved, mended by an earlier finding's fix, or set aside in a note.

namespace culprit {

// Flips the pair; frees first and poisons; or poisons a stream-ordered allocation after its early use.
bool prove_order(Investigation& investigation, const SuspectGroup& group);
// Runs the copy with the later bytes.
bool prove_host_buffer_race(Investigation& investigation, const SuspectGroup& group);
// Two fill bytes, two outcomes. That also proves a read of a freed tensor.
bool prove_uninitialized_read(Investigation& investigation, const SuspectGroup& group);

// Jitters the warps of every kernel that uses shared memory, and asks racecheck about those that change.
void find_kernel_races(Investigation& investigation, const std::function<bool(OpId)>& in_scope);

// Whether an access that the probe saw outside live memory is one that the program made too.
bool is_real_stray(const Model& model, const Measurement& measurement, const Suspect& suspect);
Finding describe_stray(const Model& model, const Measurement& measurement, const SuspectGroup& group);
// Measures again to confirm them.
void prove_strays(Investigation& investigation, std::span<const SuspectGroup* const> groups);

// Reports a pair whose flip is proved, unless the host may order it or both may be atomic. Either way it is
// settled; false if it cannot be.
bool conclude_flip(Investigation& investigation, const Suspect& suspect, uint64_t count, const Proof& proof);

}  // namespace culprit
