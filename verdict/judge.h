#pragma once

#include "verdict/ledger.h"

namespace culprit {

// In rising order, so that the verdict on several processes is the greatest of theirs.
enum class Verdict { clean, no_fault, inconclusive, found };
constexpr auto names_of(Verdict) { return names("clean", "no-fault", "inconclusive", "found"); }

// The only way to a verdict. docs/clean.md gives its rules.
Verdict judge(const Ledger& ledger);

// Makes a finding of every unordered conflict and unwritten read that the probe saw, harmless or not.
void make_strict(Ledger& ledger);

}  // namespace culprit
