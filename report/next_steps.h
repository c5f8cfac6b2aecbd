#pragma once

#include <string>

#include "verdict/ledger.h"

// What the user can do to turn "cannot tell" into an answer. Commands are in backquotes.

namespace culprit {

constexpr const char* next_step_label = "next";

std::string next_step(const Remark& doubt);
std::string next_step(const Undecided& undecided);

}  // namespace culprit
