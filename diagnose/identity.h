#pragma once

#include "diagnose/symbols.h"
#include "verdict/suppressions.h"
#include "verdict/verification.h"

// Names by which a finding is known again in another run.

namespace culprit {

// Made of names alone, so that it survives a rebuild that moves lines and addresses.
std::string finding_id(const Trace& trace, Symbolizer& symbols, const Finding& finding);

// With the callers that `--verify` asks for again: the user's Python functions, or else the native caller.
CallSite call_site_of(const Trace& trace, Symbolizer& symbols, const Operation& operation);
// With every function of the stack, so that inlining in a rebuild loses no caller.
CallSite whole_call_site_of(const Trace& trace, Symbolizer& symbols, const Operation& operation);

Identity identity_of(const Trace& trace, Symbolizer& symbols, const Finding& finding);

// They refer to both arguments.
Matchers matchers_for(const Trace& trace, Symbolizer& symbols);

}  // namespace culprit
