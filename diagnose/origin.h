#pragma once

#include <string>
#include <vector>

#include "diagnose/symbols.h"
#include "verdict/finding.h"

// Which frames of a stack are the user's, and by which call they entered a library.

namespace culprit {

// A stack as a report leads with it. It points into the Symbolizer.
struct Origin {
  // The user's frames, innermost first. Where the stack has none, those that say most instead.
  std::vector<const SourceFrame*> frames;
  bool is_users = false;
  // What those frames called: "cudf::io::read_parquet", "aten::mul", or a library's file where nothing has a
  // name. Empty if they called CUDA itself.
  std::string call;
  // The frames between theirs and CUDA.
  size_t folded = 0;
  // PyTorch made the call on a thread of its own, and the frames are those that started the backward pass.
  bool in_backward = false;
  // The recorder's warning that Java's frames are from an earlier call, if it gave one.
  const SourceFrame* sampling_mark = nullptr;

  // The one frame that says best where the call was made; null if there is no stack.
  const SourceFrame* lead() const;
};

Origin origin_of(const Trace& trace, Symbolizer& symbols, const Operation& operation);

// "aten::mul" for a kernel that a PyTorch operator launched, and otherwise the short name.
std::string familiar_name(const Trace& trace, Symbolizer& symbols, const Operation& operation);

// The library's function within one call of which all of a finding happens, if there is one.
std::string enclosing_library_call(const Trace& trace, Symbolizer& symbols, const Finding& finding);

}  // namespace culprit
