#pragma once

#include <set>
#include <string>
#include <vector>

#include "diagnose/origin.h"

namespace culprit {

// Source is for a report that stays with the user: it has no place in a log or an exported program.
enum class Source { hidden, shown };

// Quotes each line of source once.
class SourceQuoter {
 public:
  SourceQuoter(const Trace& trace, Source source) : trace_(trace), source_(source) {}
  // "44 | y = x * 2", or nothing.
  std::string quote(const SourceLine& place, size_t indent);

 private:
  const Trace& trace_;
  Source source_;
  std::set<std::pair<std::string, int>> quoted_;
};

// The rows of a finding's operations, each with the user's frames and what those called.
std::string operations_text(const Trace& trace, Symbolizer& symbols, const Finding& finding,
                            size_t label_width, SourceQuoter& quoter);

// The innermost few of the origin's frames. An operation that only surrounds the finding gets fewer.
std::vector<const SourceFrame*> frames_to_show(const Origin& origin, Role role);
// Without its template arguments, if it is long.
std::string function_text(const SourceFrame& frame);
// "via cudf::io::read_parquet (19 frames folded)", or nothing.
std::string route_text(const Origin& origin);
// "in range step 4 > forward", or nothing.
std::string range_text(const Trace& trace, const Operation& operation);
// "stream 2", "graph #40", or nothing.
std::string lane_text(const Operation& operation);

}  // namespace culprit
