#pragma once

#include "diagnose/symbols.h"
#include "report/html.h"
#include "report/neighbourhood.h"

namespace culprit {

// An SVG with a lane for the host and for each stream. The order of issue runs downwards.
Html lanes_picture(const Trace& trace, Symbolizer& symbols, const Finding& finding,
                   const Neighbourhood& near);

}  // namespace culprit
