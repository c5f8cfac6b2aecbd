#pragma once

#include "diagnose/report.h"
#include "diagnose/symbols.h"

namespace culprit {

std::string text_report(const Trace& trace, Symbolizer& symbols, const Report& report);

}  // namespace culprit
