#pragma once

#include <map>

#include "capture_format/trace.h"
#include "verdict/judge.h"

namespace culprit {

class Symbolizer;

// A suspect that is no finding, and why.
struct Unproved {
  Finding suspect;
  bool is_refuted = false;
  std::string reason;
};

// A ledger in words. The text, the JSON and the page all show this.
struct Report {
  Verdict verdict = Verdict::inconclusive;
  uint64_t operations = 0;
  ReadbackTally readbacks;
  // The most severe first.
  std::vector<Finding> findings;
  // The undecided first.
  std::vector<Unproved> unproved;
  std::vector<Finding> suppressed;
  // For a baseline: all that ended so, even what is suppressed or goes without saying.
  std::vector<Finding> proved;
  std::vector<Finding> undecided;
  std::vector<std::string> doubts;
  // What to do about a doubt, by its text. A doubt about the coverage says that itself.
  std::map<std::string, std::string> next_steps;
  std::vector<std::string> notes;
  // What was done, for the verdict's own line where nothing was found.
  std::string conclusion;
  std::optional<Coverage> coverage;
  std::string tool_output;
  std::optional<uint64_t> runs;
  bool live = false;
  std::optional<double> replay_seconds;
};

// With symbols, PyTorch's kernels are named by their operators.
Report worded(const Trace& trace, const Ledger& ledger, Symbolizer* symbols = nullptr);

}  // namespace culprit
