#pragma once

#include <map>

#include "verdict/ledger.h"

// Whether the findings of an earlier report are still there in a rebuilt program.

namespace culprit {

// What a fix leaves alone of an operation.
struct CallSite {
  // A kernel's name, or another call's kind and the function that makes it.
  std::string name;
  // The user's functions that lead to it. A framework launches one kernel for many of them.
  std::set<std::string> callers;

  auto operator<=>(const CallSite&) const = default;
};

// A finding, as another run can know it again.
struct Identity {
  std::string id;
  FindingKind kind{};
  std::vector<CallSite> sites;
};

struct EarlierFinding {
  Identity identity;
  std::string summary;
  // Those of its run. One that was there then did not keep the bug from being found.
  std::set<BlindSpot::Kind> blind_spots;
  // Its report is from a release that did not say which Python functions led to it.
  bool lacks_callers = false;
};

// One process of the new run.
struct CheckedAgain {
  Ledger ledger;
  // One for each of the ledger's entries.
  std::vector<Identity> identities;
  // Those that ran within the search, each with every function of its stack.
  std::set<CallSite> sites;
};

struct Verified {
  enum class Status { not_exercised, still_there, fixed };
  enum class Why {
    none,
    still_a_suspect,
    did_not_run,
    class_not_checked,
    not_in_full,
    needs_live,
    old_report
  };
  Status status{};
  Why why{};
  // The one that did not run.
  CallSite site;
};
constexpr auto names_of(Verified::Status) { return names("not exercised", "still there", "fixed"); }

// "Fixed" takes a process in which those lines ran, and in which that kind of bug could have been found.
// Only live runs can have found a failure of the live program; theirs is one of the ledgers, if there were
// any.
Verified verify(const EarlierFinding& earlier, std::span<const CheckedAgain> processes);

}  // namespace culprit
