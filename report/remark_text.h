#pragma once

#include "capture_format/trace.h"
#include "verdict/ledger.h"

namespace culprit {

// A doubt or a note of that search, as a clause.
std::string remark_text(const Trace& trace, SearchKind search, const Remark& remark);

}  // namespace culprit
