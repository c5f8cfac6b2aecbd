#include "verdict/coverage.h"

#include <algorithm>
#include <format>
#include <sstream>

#include "base/error.h"
#include "base/units.h"

namespace culprit {

Checks available_checks() {
  return {CheckClass::races, CheckClass::lifetimes, CheckClass::bounds, CheckClass::unwritten,
          CheckClass::kernel_races};
}

Checks parse_checks(std::string_view list) {
  std::string spaced = lowercase(list);
  std::ranges::replace(spaced, ',', ' ');
  std::istringstream words(spaced);
  Checks checks;
  for (std::string word; words >> word;) {
    if (word == "all") {
      checks.merge(available_checks());
      continue;
    }
    const auto check = enum_named<CheckClass>(word, "a class of check");
    if (!available_checks().contains(check)) {
      throw BadInput(std::format("this release cannot check {}", name_of(check)));
    }
    checks.insert(check);
  }
  if (checks.empty()) throw BadInput("name at least one class, as in races,bounds");
  return checks;
}

std::optional<CheckClass> class_of(FindingKind kind) {
  switch (kind) {
    case FindingKind::race:
    case FindingKind::host_buffer_race: return CheckClass::races;
    case FindingKind::use_after_free: return CheckClass::lifetimes;
    case FindingKind::out_of_bounds:
    case FindingKind::invalid_pointer: return CheckClass::bounds;
    case FindingKind::uninitialized_read: return CheckClass::unwritten;
    case FindingKind::kernel_race: return CheckClass::kernel_races;
    case FindingKind::fault:
    case FindingKind::wrong_result:
    case FindingKind::program_failed: break;
  }
  return std::nullopt;
}

bool hides(BlindSpot::Kind kind, CheckClass check) {
  return (kind == BlindSpot::Kind::pool || kind == BlindSpot::Kind::unknown_pool ||
          kind == BlindSpot::Kind::hidden_accesses) &&
         (check == CheckClass::lifetimes || check == CheckClass::bounds || check == CheckClass::unwritten);
}

Coverage::Coverage(const Checks& wanted) {
  for (const CheckClass check : all_values<CheckClass>()) {
    states_.at(static_cast<size_t>(check)) = !available_checks().contains(check) ? State::not_in_release
                                             : wanted.contains(check)            ? State::could_not_run
                                                                                 : State::left_out;
  }
}

void Coverage::mark_checked(CheckClass check) {
  if (wants(check)) states_.at(static_cast<size_t>(check)) = State::checked;
}

std::vector<CheckClass> Coverage::those(State state) const {
  std::vector<CheckClass> checks;
  std::ranges::copy_if(all_values<CheckClass>(), std::back_inserter(checks),
                       [&](CheckClass check) { return (*this)[check] == state; });
  return checks;
}

}  // namespace culprit
