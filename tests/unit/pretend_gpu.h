#pragma once

#include "replay/engine/experiments/experimenter.h"
#include "replay/probe/locator.h"
#include "replay/prove/check.h"
#include "tests/support/files.h"
#include "tests/support/measured_program.h"

namespace culprit::testing {

// What a pretend kernel can do. Memory is in 32-bit words. Its loads through one region count as one
// instruction, and so do its stores.
class Thread {
 public:
  virtual ~Thread() = default;

  virtual uint32_t load(const Region& region, uint64_t word) = 0;
  virtual uint8_t load_byte(const Region& region, uint64_t offset) = 0;
  // Two words at once.
  virtual void load_wide(const Region& region, uint64_t word) = 0;
  virtual void store(const Region& region, uint64_t word, uint32_t value) = 0;
  virtual void add_atomically(const Region& region, uint64_t word, uint32_t value) = 0;
  virtual uint32_t load_volatile(const Region& region, uint64_t word) = 0;
  virtual void store_volatile(const Region& region, uint64_t word, uint32_t value) = 0;
  virtual void wait_for_dependency() = 0;
  // A word of shared memory, which holds what the launch before this one left.
  virtual uint32_t& shared() = 0;
  // Another number each time. Like the order of atomics, it makes the kernel one whose result may vary.
  virtual uint32_t chance() = 0;
  // Whether a warp comes late. Asking makes the kernel one that uses shared memory.
  virtual bool is_jittered() = 0;
  // The same, and racecheck finds an error in the kernel.
  virtual bool loses_race() = 0;
  // The accesses that follow are by this thread, and by the instruction at this offset into the kernel.
  virtual void at(uint64_t offset, Dimensions block = {}, Dimensions thread = {}) = 0;
  // Declares a conflict between two of its threads, and gives whether the second goes first.
  virtual bool swaps(const Conflict& conflict, bool is_ordered = false) = 0;
  [[noreturn]] static void fault();

  // A number that depends on every word.
  uint32_t digest(const Region& region);
  void fill(const Region& region, uint32_t value);
};

// A program whose kernels are functions on the host, and a runner for it. It runs each plan's real schedule,
// and its experiments through the real experimenter, so the tests see what culprit concludes. It shows
// nothing about a GPU.
class PretendGpu : public MeasuredProgram, public Runner, private Lab, private Warps {
 public:
  using Behaviour = std::function<void(Thread&)>;

  PretendGpu() { trace().path = folder_ / "app.culprit"; }

  OpId run_kernel(StreamId stream, const std::string& name, Behaviour behaviour,
                  const std::vector<Address>& arguments = {});

  // After a sync of the context.
  void take_checkpoint();

  // The first call of each records the program, in the order of issue, and leaves the builder spent.
  Outcome run(const Plan& plan) override;
  Ledger checked(const CheckScope& scope = {});
  Bench bench();

  uint64_t seed = 0;
  bool has_sanitizer_api = true;
  bool has_racecheck = true;
  // Whether the trace has the bytes of its readbacks, and not just their hashes.
  bool saves_readbacks = true;
  uint64_t most_runs = UINT64_MAX;
  // In these runs, counted from 1, every race within a kernel is lost with no jitter.
  std::set<uint64_t> unlucky_runs;
  // A kernel sets this to make an experiment's next wait time out.
  bool hangs = false;
  // The recording is run 0.
  uint64_t runs = 0;

 private:
  class Running;

  Outcome run_pass(const Plan& plan, Experimenter* experimenter);
  void return_from(const Plan& plan, const Operation& call, Experimenter* experimenter);
  void take(const Plan& plan, const Operation& operation, const Sleep& sleep, Outcome& outcome);
  void transfer(const Plan& plan, const Operation& operation, uint32_t index, Outcome& outcome);
  std::optional<SanitizerRun> racecheck(const std::vector<std::string>& options) const;

  std::vector<std::byte> read(Range range) override;
  void write(Address address, Bytes bytes) override;
  bool watch(std::span<const Range> ranges) override;
  void step(probe::OutputStep step) override;
  Comparison comparison() override { return comparison_; }
  bool wait(std::chrono::nanoseconds) override { return !std::exchange(hangs, false); }

  void survey_next_launch() override { conflicts_.clear(); }
  Survey surveyed() override { return {conflicts_}; }
  void hold_in_next_launch(const Conflict& conflict, probe::Lead lead) override;
  std::vector<bool> meetings() override { return std::exchange(meetings_, {}); }

  std::vector<Conflict> conflicts_;
  std::optional<std::pair<Conflict, probe::Lead>> held_;
  std::vector<bool> meetings_;

  ScratchFolder folder_;
  std::map<OpId, Behaviour> behaviours_;
  std::set<std::string> racy_kernels_;
  std::map<OpId, std::vector<std::byte>> recorded_bytes_;
  bool is_recorded_ = false;
  uint64_t draws_ = 0;
  std::map<bool, Footprints> first_footprints_;
  Footprints measured_;
  std::vector<probe::Hit> hits_;
  std::map<OpId, std::vector<LoadedCode>> code_;

  uint8_t fill_ = 0;
  uint32_t shared_ = 0;
  using Pages = std::map<Address, std::array<std::byte, 4096>>;
  Pages pages_;
  std::map<OpId, Pages> checkpoints_;
  std::vector<Range> watched_;
  std::array<std::vector<uint32_t>, 4> saved_;
  Comparison comparison_;
};

}  // namespace culprit::testing
