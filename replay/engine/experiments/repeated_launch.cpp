#include "replay/engine/experiments/repeated_launch.h"

#include <utility>

namespace culprit {
namespace {

using probe::OutputStep;

constexpr int plain_runs = 6;
constexpr uint64_t most_fetched_bytes = uint64_t{256} << 20;
// Others may have the GPU for a while, and poison may rightly make a loop longer.
constexpr std::chrono::seconds least_time_limit{10};
constexpr int longest_slowdown = 50;

}  // namespace

std::chrono::nanoseconds time_limit_for(std::chrono::nanoseconds plain) {
  return least_time_limit + longest_slowdown * plain;
}

RepeatedLaunch::RepeatedLaunch(Lab& lab, const Footprint& footprint, const Work& work)
    : lab_(lab), footprint_(footprint), work_(work) {
  const auto started = std::chrono::steady_clock::now();
  lab.step(OutputStep::save_before);
  work({});
  lab.step(OutputStep::keep_plain);
  // If a kernel faults merely because it runs again, through state that was not saved, that must show in a
  // plain run.
  run_plainly(false);
  lab.wait(std::chrono::nanoseconds::max());
  time_limit_ = time_limit_for(std::chrono::steady_clock::now() - started);
}

// A run with changed input starts on an idle GPU. Blocks that take their work from a queue then arrive in
// another order than behind a kernel, so the noise must be sampled in that way too.
void RepeatedLaunch::run_plainly(bool on_idle_gpu) {
  lab_.step(OutputStep::restore_before);
  if (on_idle_gpu) lab_.wait(std::chrono::nanoseconds::max());
  work_({});
  lab_.step(OutputStep::add_noise);
}

void RepeatedLaunch::run_changed(const Sleep& sleep) {
  is_changed_run_ = true;
  work_(sleep);
  // Where nothing must be put back first, one wait serves the run and the comparison.
  if (sleep.nanoseconds != 0) lab_.step(OutputStep::compare);
  if (!lab_.wait(time_limit_)) throw Hung();
  is_changed_run_ = false;
}

Comparison RepeatedLaunch::run_given(const Delta& input, ChangedOutput& output) {
  lab_.step(OutputStep::restore_before);
  Delta original = input.current(lab_);
  input.write(lab_);
  run_changed({});

  // Input that the launch left alone is no output of it, and is put back before the two runs are compared.
  for (const Access& access : footprint_.accesses) {
    if (writes(access.kind) && !is_assumed(access.kind)) original.erase(access.span);
  }
  output.overwritten = original.current(lab_);
  output.overwritten.erase_equal(input);
  original.erase(output.overwritten);
  original.write(lab_);
  lab_.step(OutputStep::compare);
  return lab_.comparison();
}

void RepeatedLaunch::sample_noise() {
  if (std::exchange(has_noise_samples_, true)) return;
  for (int run = 2; run < plain_runs; ++run) run_plainly(true);
  lab_.wait(std::chrono::nanoseconds::max());
}

Comparison RepeatedLaunch::run_jittered(const Sleep& sleep) {
  lab_.step(OutputStep::restore_before);
  run_changed(sleep);
  return lab_.comparison();
}

probe::WordCounts RepeatedLaunch::jittered_again(const Sleep& sleep) {
  sample_noise();
  return run_jittered(sleep).counts;
}

void RepeatedLaunch::fetch(const Comparison& comparison, ChangedOutput& output) {
  uint64_t size = 0;
  for (const Range range : comparison.ranges) size += range.size;
  output.too_large = size > most_fetched_bytes;
  if (output.too_large) return;

  std::vector<std::vector<std::byte>> changed;
  changed.reserve(comparison.ranges.size());
  for (const Range range : comparison.ranges) changed.push_back(lab_.read(range));
  lab_.step(OutputStep::restore_plain);
  for (size_t index = 0; const Range range : comparison.ranges) {
    output.bytes.add_differences(range.begin, changed[index++], lab_.read(range));
  }
}

ChangedOutput RepeatedLaunch::given(const Delta& input, NoiseRule rule) {
  ChangedOutput output;
  Comparison comparison = run_given(input, output);
  if (comparison.counts.differ == 0) return output;

  // Chance may make one run stand out, but hardly two.
  sample_noise();
  int runs = 0;
  for (; runs < 2 && !output.is_noise; ++runs) {
    comparison = run_given(input, output);
    output.is_noise = !comparison.counts.stands_out();
  }
  if (output.is_noise && rule.ignores_rounding && !comparison.counts.varies_wildly()) {
    output.is_noise = false;
  } else if (!output.is_noise || (rule.fetches && runs == 1)) {
    // After a run that stood out, the bytes of one that did not would not tell the whole change.
    fetch(comparison, output);
  }
  return output;
}

std::optional<Sleep> RepeatedLaunch::jittered(std::span<const uint64_t> offsets, ChangedOutput* output) {
  for (const Sleep& sleep : sleeps_at(offsets)) {
    const Comparison comparison = run_jittered(sleep);
    if (comparison.counts.differ == 0) continue;
    if (output != nullptr) fetch(comparison, *output);
    return sleep;
  }
  return std::nullopt;
}

}  // namespace culprit
