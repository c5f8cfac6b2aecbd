#pragma once

#include "replay/model/footprints.h"
#include "replay/model/territories.h"

// Neighbours touch, so an address alone does not say whether an access is in bounds. A launch may touch what
// its arguments, or the words that it loads, lead to.

namespace culprit {

// What one operation touched of one territory.
struct Visit {
  Territory territory;
  std::vector<Access> accesses;
  // One of the operation's own pointers leads there.
  bool is_led = false;

  bool touches(Address byte) const;
  uint64_t bytes() const;
  // Whether it goes on, with no byte left out, from the end of the other.
  bool runs_on_from(const Visit& before) const;
};

// Sorted by address. Assumed accesses and unjudged territories are left out.
std::vector<Visit> visits_of(const Model& model, const Operation& operation,
                             std::span<const Access> accesses);

// What a second run of a launch showed of one of its territories.
struct Contact {
  // The instruction that touched it; zero if the launch loaded a word that leads there.
  uint64_t instruction = 0;
  uint32_t territory = 0;
};

// What is still to be asked about a launch that touched a territory to which no argument leads.
struct Inquiry {
  // None is of padding.
  std::vector<Visit> visits;
  // Loading such a number, which is the distance from an argument to a block, leads to that visit.
  std::multimap<uint64_t, uint32_t> offsets;

  std::vector<Jump> jumps(std::span<const Contact> sightings) const;
};

class Inquiries {
 public:
  Inquiries(const Model& model, const Footprints& footprints);

  // Nothing if the operation is no launch, or raises no question.
  std::optional<Inquiry> about(const Operation& operation) const;
  // The last operation that raises one; none if none does.
  OpId last() const;

 private:
  const Model& model_;
  const Footprints& footprints_;
  // What the host has copied into each module's variables. The probe does not see loads of constant memory.
  std::map<CodeId, std::set<Address>> uploaded_pointers_;
};

}  // namespace culprit
