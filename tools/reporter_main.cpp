// The recorder runs this at a program's first fatal error, with the trace as standard input and its path, if
// it has one, as the argument. The report goes to standard error. Standard output gets the stacks in it, with
// their source lines, each as its size and then its message.

#include <algorithm>
#include <iostream>
#include <set>
#include <sstream>

#include "base/printable.h"
#include "capture_format/file/encode.h"
#include "diagnose/blame.h"
#include "diagnose/explain.h"
#include "report/text_report.h"

namespace culprit {
namespace {

void give_back_stacks(const Trace& trace, Symbolizer& symbols, const Finding& fault) {
  std::set<StackId> stacks;
  for (const Involved& involved : fault.operations) stacks.insert(trace[involved.operation].stack);
  for (const Fact& fact : fault.facts) {
    if (fact.at) stacks.insert(trace[fact.at].stack);
  }
  stacks.erase(StackId{});
  Encoder encoder;
  for (const StackId stack : stacks) {
    const Bytes message = encoder.definition(symbols.named(stack));
    const uint64_t size = message.size();
    std::cout.write(reinterpret_cast<const char*>(&size), sizeof size);
    std::cout.write(reinterpret_cast<const char*>(message.data()), static_cast<std::streamsize>(size));
  }
}

// The last segment may have only just opened. More than two take time and memory, so they are read only for
// work that has run all that while.
Trace read_enough() {
  constexpr uint64_t more_than_a_ring = 10;
  Trace end = read_end_of_trace("/proc/self/fd/0", 2);
  const auto is_older = [&](const Candidate& candidate) { return !end[candidate.operation].thread; };
  if (std::ranges::none_of(assign_blame(end).value_or(Blame{}).candidates, is_older)) return end;
  return read_end_of_trace("/proc/self/fd/0", more_than_a_ring);
}

int report_fault(const std::filesystem::path& path) {
  Trace trace = read_enough();
  trace.path = path;
  const Report report = explain(trace);
  if (report.findings.empty()) throw std::runtime_error("the trace ends before the fault");
  Symbolizer symbols(trace, {});
  std::istringstream lines(finding_text(trace, symbols, report.findings.front()));
  // In one write, so that other threads' lines stay out of it.
  std::string text;
  for (std::string line; std::getline(lines, line);) text += "culprit: " + line + '\n';
  if (!path.empty())
    text += std::format("culprit: for the rest, run: {}\n", printable(command_for("explain", trace)));
  std::cerr << text;
  give_back_stacks(trace, symbols, report.findings.front());
  return 0;
}

}  // namespace
}  // namespace culprit

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only printing the error could throw
  try {
    return culprit::report_fault(argc > 1 ? argv[1] : "");
  } catch (const std::exception& problem) {
    std::cerr << "culprit: " << culprit::printable(problem.what()) << '\n';
    return 1;
  }
}
