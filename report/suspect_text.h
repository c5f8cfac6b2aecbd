#pragma once

#include "diagnose/symbols.h"
#include "verdict/suspect.h"

namespace culprit {

// Gives the suspect's finding its words: what it is, where, and how to mend it.
// A race with no bytes is one that only a flip has shown. The symbols may be null.
void describe_suspect(const Trace& trace, Symbolizer* symbols, const Suspect& suspect, Finding& finding);

// For a fault or a wrong result that names no cause.
std::string symptom_summary(const Trace& trace, Symbolizer* symbols, const Finding& finding);

}  // namespace culprit
