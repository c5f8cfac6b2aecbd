#pragma once

#include "replay/prove/local_experiments.h"

// One way of proving for each kind of suspect. Each enters the suspect in the ledger, however it ends.

namespace culprit {

// These take the instances that local experiments left open, of a group of `count`. They try whole replays
// first, whose fault or readback is the plainest proof, and then the experiment itself.

// Flips the pair; frees first and poisons; or poisons a stream-ordered allocation after its early use.
void prove_order(Investigation& investigation, std::span<const Tried> open, uint64_t count);
// Runs the copy with the later bytes.
void prove_host_buffer_race(Investigation& investigation, std::span<const Tried> open, uint64_t count);
// Two fill bytes, two outcomes.
void prove_uninitialized_read(Investigation& investigation, std::span<const Tried> open, uint64_t count);
// Poisons what is read beyond a block or after its free, or undoes such a write before the owner reads.
void prove_trespass(Investigation& investigation, std::span<const Tried> open, uint64_t count);

// Poisons the suspect's bytes at their allocation, or at their free. Gives whether it became a finding.
bool prove_by_filling(Investigation& investigation, const Suspect& suspect, uint64_t count);

// For an instance that no whole replay has shown. Gives whether it became a finding.
bool conclude_locally(Investigation& investigation, const Tried& tried, uint64_t count);

// Tries what each chained launch touches before its dependency wait against the kernels that it may overtake.
void find_races_in_chains(Investigation& investigation, const std::function<bool(OpId)>& in_scope);

// Looks for two threads of a launch that nothing orders, and whose order matters. Gives the kernels that have
// such.
std::set<KernelId> find_thread_races(Investigation& investigation, const std::function<bool(OpId)>& in_scope);
// Does that, and then jitters the warps of kernels that use shared memory, and asks racecheck about those
// whose output changes.
void find_kernel_races(Investigation& investigation, const std::function<bool(OpId)>& in_scope);

// The first access outside live memory that is surely one that the program made too; null if none is.
const Suspect* real_stray_of(const Model& model, const Measurement& measurement, const SuspectGroup& group);
Entry stray_entry(const Model& model, const Measurement& measurement, const Suspect& stray, uint64_t count);
// Measures again, to confirm the real ones and to judge the rest.
void prove_strays(Investigation& investigation, std::span<const SuspectGroup* const> groups);

// Enters a pair whose flip is proved: as a finding, unless the host may order it or both may be atomic.
// Either way it is settled; false if it cannot be.
bool conclude_flip(Investigation& investigation, const Suspect& suspect, uint64_t count, const Proof& proof);

// Why a pair is no finding though a whole replay has shown that the other order does harm, if there is such a
// reason.
std::optional<Resolution> excuse_for(Investigation& investigation, const Suspect& suspect,
                                     const Proof& proof);

// Adds the waits that order the pair wherever its call sites meet. Gives how many; none if it cannot be
// ordered.
size_t settle_pair(Investigation& investigation, const Suspect& suspect);

}  // namespace culprit
