#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "diagnose/symbols.h"
#include "verdict/judge.h"

namespace culprit {

// How every such file begins.
constexpr std::string_view junit_opening =
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"culprit\">\n";

// JUnit XML with a case for each test. A finding is a failure, and "cannot tell" is an error. A test that ran
// in several processes has the worst of their results.
class JunitReport {
 public:
  // `searched` says whether an operation was within the search.
  void add(const Trace& trace, Symbolizer& symbols, const Ledger& ledger,
           const std::function<bool(const Operation&)>& searched);
  // For a process that --only or --skip left out whole.
  void add_left_out(const Trace& trace);
  // For what belongs to no process.
  void add_case(const std::string& name, Verdict verdict, const std::string& text);
  void doubt_those_that_passed(const std::string& doubt);

  // The worst of its cases.
  Verdict verdict() const;
  std::string xml() const;

 private:
  struct Case {
    // Nothing if it was left out.
    std::optional<Verdict> verdict;
    std::string message;
    std::string text;
  };

  void merge(const std::string& name, const Case& result);

  std::map<std::string, Case> cases_;
};

}  // namespace culprit
