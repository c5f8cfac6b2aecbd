#pragma once

#include "diagnose/symbols.h"
#include "replay/model/footprints.h"
#include "tools/share/saved_findings.h"

namespace culprit {

struct PackContents {
  SavedFindings findings;
  std::optional<Footprints> footprints;
  bool with_data = true;
  // Whether the trace is an excerpt.
  bool minimal = false;
};

// A copy of the trace that needs no other file: its stacks have their source lines.
void write_pack(const Model& model, Symbolizer& symbols, PackContents contents, Descriptor file);

// The findings and the footprints that the trace has, or else those of a check.
PackContents contents_for(const Model& model, Symbolizer& symbols, double budget_seconds,
                          std::optional<double> timeout_seconds);

}  // namespace culprit
