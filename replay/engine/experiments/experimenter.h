#pragma once

#include "replay/engine/experiments/race_search.h"
#include "replay/engine/experiments/trials.h"

namespace culprit {

// Carries out a plan's local experiments during one pass in the order of issue. The pass itself goes on from
// each operation's plain output. What an experiment changed is kept beside it, and given to each later reader
// in turn.
class Experimenter {
 public:
  Experimenter(const Model& model, const Footprints& footprints, std::span<const Experiment> experiments,
               Lab& lab, Warps& warps);

  // False once no further pass is needed. The bytes of a later write come from a rehearsal: a plain pass
  // before the real one.
  bool begin_pass();
  // Whether the rest of this pass would tell nothing more.
  bool has_finished_pass() const;

  // Runs a launch, copy or memset. Throws Hung, and whatever the lab throws for a fault.
  void run(const Operation& operation, const Work& work);
  // Memory has become the recording's, which the changes that are being followed may no longer fit.
  void note_checkpoint(OpId call);
  // For every other call.
  void note(const Operation& call);

  // One for each experiment. The pass may have ended with a fault, or with a launch that hung.
  std::vector<Effect> effects(Result fault, bool hung);

 private:
  struct Reader {
    Trial* trial = nullptr;
    Delta input;
    ChangedOutput output;
  };

  void rehearse(const Operation& operation, const Work& work);
  void run_for_real(const Operation& operation, const Work& work);
  std::optional<Delta> current_bytes(Trial& trial);
  void keep(Trial& trial, Delta bytes);

  std::vector<Reader> readers_of(const Operation& operation, std::span<const Access> accesses,
                                 const std::set<Trial*>& near);
  Delta starting_input(Trial& trial);
  bool supersedes(OpId writer, const Experiment& experiment) const;
  void let_other_write_win(Trial& trial, const Operation& operation);
  void launch(const Operation& operation, std::vector<Reader>& readers, const Work& work);
  std::vector<Range> ranges_to_watch(const Operation& launch, std::span<const Reader> readers) const;
  bool race_threads(const Operation& operation, Trial& trial, const Work& work);
  void jitter(const Operation& operation, Reader& reader);
  void copy(const Operation& operation, Reader& reader);
  Delta later_source(const Operation& copy, uint32_t transfer, uint8_t poison) const;
  void follow(Trial& trial, const ChangedOutput& output, const Operation& writer);
  bool is_padding(const Trial& trial, const Delta& changed, Range within) const;
  bool reaches_host_memory(const Trial& trial, const Delta& bytes) const;

  const Model& model_;
  const Footprints& footprints_;
  Lab& lab_;
  Warps& warps_;
  std::map<KernelId, std::vector<CubinFunction>> code_;
  Trials trials_;
  std::set<KernelId> heap_users_;
  enum class Pass { none, rehearsal, real } pass_{};
  OpId last_to_rehearse_;
  OpId current_;
  std::optional<RepeatedLaunch> launch_;
  std::optional<KernelManners> manners_;
  std::optional<RaceSearch> search_;
  Trial* trying_ = nullptr;
};

}  // namespace culprit
