#include "verdict/verification.h"

#include "base/search.h"

namespace culprit {
namespace {

using Status = Verified::Status;
using Why = Verified::Why;

// Inlining or a stripped build changes the id, but not the kernels.
bool is_same(const Identity& one, const Identity& other) {
  return one.id == other.id ||
         (one.kind == other.kind &&
          std::ranges::equal(one.sites, other.sites, {}, &CallSite::name, &CallSite::name));
}

bool ran(const CallSite& site, const CheckedAgain& process) {
  return std::ranges::any_of(process.sites, [&](const CallSite& now) {
    return now.name == site.name && std::ranges::includes(now.callers, site.callers);
  });
}

bool could_find(const EarlierFinding& earlier, const Ledger& ledger) {
  if (!ledger.coverage) return false;
  const auto check = class_of(earlier.identity.kind);
  // Any class may have been behind a symptom.
  if (!check) return ledger.coverage->those(Coverage::State::checked).size() == available_checks().size();
  return (*ledger.coverage)[*check] == Coverage::State::checked &&
         std::ranges::none_of(ledger.coverage->blind_spots, [&](const BlindSpot& spot) {
           return hides(spot.kind, *check) && !earlier.blind_spots.contains(spot.kind);
         });
}

bool passed_live(const CheckedAgain& process) {
  return process.ledger.search == SearchKind::live && process.ledger.doubts.empty() &&
         process.ledger.entries.empty();
}

Verified verify_gone(const EarlierFinding& earlier, std::span<const CheckedAgain> processes) {
  const std::vector<CallSite>& sites = earlier.identity.sites;
  if (earlier.lacks_callers || sites.empty()) return {.why = Why::old_report};
  if (earlier.identity.kind == FindingKind::program_failed && std::ranges::none_of(processes, passed_live)) {
    return {.why = Why::needs_live};
  }
  std::optional<Verified> verified;
  CallSite missing = sites.front();
  for (const CheckedAgain& process : processes) {
    if (const CallSite* absent =
            first_where(sites, [&](const CallSite& site) { return !ran(site, process); })) {
      if (absent != &sites.front()) missing = *absent;
    } else if (!could_find(earlier, process.ledger)) {
      return {.why = Why::class_not_checked};
    } else if (!process.ledger.doubts.empty()) {
      return {.why = Why::not_in_full};
    } else {
      verified = {Status::fixed};
    }
  }
  return verified.value_or(Verified{.why = Why::did_not_run, .site = missing});
}

}  // namespace

Verified verify(const EarlierFinding& earlier, std::span<const CheckedAgain> processes) {
  bool is_suspect = false;
  for (const CheckedAgain& process : processes) {
    for (size_t index = 0; const Entry& entry : process.ledger.entries) {
      if (!is_same(earlier.identity, process.identities.at(index++))) continue;
      if (entry.as<Proved>() != nullptr) return {Status::still_there};
      // A kernel is one suspect, and a mended one may well keep stores of one value.
      const auto witness =
          entry.suspect && entry.as<Refuted>() != nullptr ? entry.suspect->witness : std::nullopt;
      is_suspect |= !witness || !witness->has_equal_values;
    }
  }
  return is_suspect ? Verified{.why = Why::still_a_suspect} : verify_gone(earlier, processes);
}

}  // namespace culprit
