#pragma once

#include <set>

#include "capture_format/order/precedence.h"
#include "replay/engine/experiments/delta.h"
#include "replay/model/footprints.h"
#include "verdict/effect.h"

namespace culprit {

// One experiment, as a pass carries it out.
struct Trial {
  enum class Stage { waiting, following, ended };

  const Experiment* experiment = nullptr;
  Stage stage{};
  // While it waits: the other operation's bytes. While it follows: all that its change has changed.
  Delta delta;
  bool has_bytes = false;
  Effect effect;
  // The launches whose output it has changed, and what fetching that output cost.
  uint64_t hops = 0;
  uint64_t fetched = 0;
  // The part of the delta that nothing has read yet, and whether any such part has been freed.
  Delta unread;
  bool left_unread = false;
  // A later operation has read some of the delta, and has written the same all the same.
  bool was_read = false;
  // From this operation on, the delta holds what may be only noise. It can still die out, but no longer prove
  // anything.
  OpId noise_from;
  // A reader's output changed within its noise, and was not followed. Nothing can refute the suspect now.
  bool lost_in_noise = false;
  // What the bytes held that were poisoned.
  std::bitset<256> unpoisoned;
  // Of the host's memory.
  uint64_t charged = 0;
};

// The trials of one pass: which of them an operation touches, and how each ends.
class Trials {
 public:
  Trials(std::span<const Experiment> experiments, const Precedence& precedence);

  std::span<Trial> all() { return trials_; }
  // Those that start at the operation, or that take bytes from it, and have not ended.
  std::vector<Trial*> starting_at(OpId operation) { return still_wanted(by_start_, operation); }
  std::vector<Trial*> taking_from(OpId operation) { return still_wanted(by_other_, operation); }

  // Counts so much more of the host's memory as the trial's, until it ends. If there is no room, it ends now.
  bool charge(Trial& trial, uint64_t bytes, OpId at);

  // Call it whenever a trial's delta has gained these bytes.
  void index(Trial& trial, const Delta& added);
  bool has_deltas() const { return !by_page_.empty(); }
  // Those whose delta may have a byte of these, in a fixed order.
  std::set<Trial*> near(std::span<const Access> accesses);

  // Whether the trial should wait for another pass, since one of its group is already being followed far.
  bool makes_way(Trial& trial);

  bool have_ended_without_refuting() const { return ended_ == trials_.size() && !has_refuted_; }
  void end(Trial& trial, Reach reach, OpId at);
  // For one whose delta has died out, or is left when the pass ends.
  void end_quietly(Trial& trial, OpId at);

 private:
  void drop(Trial& trial);
  void drop_races_with_the_same_fix(const Experiment& harmful);
  std::vector<Trial*> still_wanted(const std::multimap<OpId, Trial*>& trials, OpId operation);

  const Precedence& precedence_;
  std::vector<Trial> trials_;
  std::multimap<OpId, Trial*> by_start_;
  std::multimap<OpId, Trial*> by_other_;
  std::multimap<uint64_t, Trial*> by_group_;
  // By GPU page. Trials that have ended are dropped when they are next met.
  std::map<Address, std::set<Trial*>> by_page_;
  std::map<uint64_t, Trial*> leaders_;
  std::map<uint64_t, int> open_questions_;
  uint64_t charged_ = 0;
  size_t ended_ = 0;
  bool has_refuted_ = false;
};

}  // namespace culprit
