#pragma once

#include "diagnose/symbols.h"
#include "verdict/finding.h"

// Names by which a finding is known again in another run.

namespace culprit {

// Made of names alone, so that it survives a rebuild that moves lines and addresses.
std::string finding_id(const Trace& trace, Symbolizer& symbols, const Finding& finding);

// What a fix leaves alone: a kernel's name, or another call's kind and the function that makes it.
std::string lasting_name(const Trace& trace, Symbolizer& symbols, const Operation& operation);

}  // namespace culprit
