// The recorder runs this as `culprit-reporter PATH fault|hang`, with the trace as standard input. The path is
// empty if the trace has no file. The report goes to standard error. For a fault, standard output gets the
// stacks in the report, with their source lines, each as its size and then its message.

#include <algorithm>
#include <charconv>
#include <iostream>
#include <set>
#include <sstream>

#include "base/printable.h"
#include "capture_format/file/encode.h"
#include "capture_format/file/numbering.h"
#include "diagnose/blame.h"
#include "diagnose/explain.h"
#include "report/standing_report.h"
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
Trace read_enough(const auto& needs_more) {
  constexpr uint64_t more_than_a_ring = 10;
  Trace end = read_end_of_trace("/proc/self/fd/0", 2);
  if (!needs_more(end)) return end;
  return read_end_of_trace("/proc/self/fd/0", more_than_a_ring);
}

bool blames_older_work(const Trace& end) {
  const auto is_older = [&](const Candidate& candidate) { return !end[candidate.operation].thread; };
  return std::ranges::any_of(assign_blame(end).value_or(Blame{}).candidates, is_older);
}

bool waits_for_older_work(const Trace& end) {
  const auto is_older = [](const Unfinished& oldest) { return !oldest.operation.thread; };
  return std::ranges::any_of(read_standing(end, true).value_or(Standing{}).streams, is_older);
}

// Replaces each word such as #41. A name such as {lambda()#1} holds none.
std::string with_each_number(std::string_view text, const auto& replace) {
  std::string result;
  for (const char* next = text.data(); next != text.data() + text.size();) {
    if (*next == '#' && (result.empty() || result.back() == ' ')) {
      uint64_t number = 0;
      if (const auto [end, error] = std::from_chars(next + 1, text.data() + text.size(), number);
          error == std::errc{}) {
        result += replace(number);
        next = end;
        continue;
      }
    }
    result += *next++;
  }
  return result;
}

// An operation's number is its place in the whole trace, of which only the end has been read.
class Renumbering {
 public:
  // Counting must leave time for the rest of the report.
  explicit Renumbering(const Trace& end)
      : count_(end.operations.size()), numbers_(numbers_in_whole_trace(end, std::chrono::seconds(4))) {}

  bool is_known() const { return numbers_.has_value(); }

  // After this the trace is fit only for printing.
  void apply(Trace& end, Finding& finding) const {
    if (!numbers_) return;
    for (Operation& operation : end.operations) {
      operation.id = (*numbers_)[operation.id];
      operation.in_graph = (*numbers_)[operation.in_graph];
    }
    // A remark is printed as a fact, with its operation's number as the label.
    std::vector<Fact> remarks;
    for (Involved& involved : finding.operations) {
      if (involved.remark.empty()) continue;
      remarks.push_back({std::format("#{}", involved.operation), std::exchange(involved.remark, {})});
    }
    finding.facts.insert(finding.facts.begin(), remarks.begin(), remarks.end());
    for (Fact& fact : finding.facts) {
      fact.label = in_text(fact.label);
      fact.text = in_text(fact.text);
    }
  }

  void apply(Standing& standing) const {
    if (!numbers_) return;
    for (Unfinished& oldest : standing.streams) {
      oldest.operation.id = (*numbers_)[oldest.operation.id];
      oldest.waits_for = (*numbers_)[oldest.waits_for];
    }
  }

 private:
  std::string in_text(const std::string& text) const {
    return with_each_number(text, [&](uint64_t number) {
      return std::format("#{}", number <= count_ ? (*numbers_)[OpId{number}].value : number);
    });
  }

  size_t count_;
  std::optional<PerOperation<OpId>> numbers_;
};

void write_to_log(std::string body, const Trace& trace, const Renumbering& renumbering) {
  if (!renumbering.is_known()) {
    body = with_each_number(body, [](uint64_t number) { return std::format("~{}", number); }) +
           "the trace is too long to count now, so numbers with ~ hold in this report alone\n";
  }
  std::istringstream lines(body);
  // In one write, so that other threads' lines stay out of it.
  std::string text;
  for (std::string line; std::getline(lines, line);) text += "culprit: " + line + '\n';
  if (!trace.path.empty())
    text += std::format("culprit: for the rest, run: {}\n", printable(command_for("explain", trace)));
  std::cerr << text;
}

int report_hang(const std::filesystem::path& path) {
  Trace trace = read_enough(waits_for_older_work);
  std::optional<Standing> standing = read_standing(trace, true);
  if (!standing) throw std::runtime_error("the trace does not reach to the present");
  const Renumbering renumbering(trace);
  renumbering.apply(*standing);
  trace.path = path;
  Symbolizer symbols(trace, {});
  write_to_log("this may be a hang: CULPRIT_HANG_AFTER has passed with no progress\n" +
                   standing_text(trace, symbols, *standing),
               trace, renumbering);
  return 0;
}

int report_fault(const std::filesystem::path& path) {
  Trace trace = read_enough(blames_older_work);
  const Renumbering renumbering(trace);
  trace.path = path;
  Report report = worded(trace, explain(trace));
  if (report.findings.empty()) throw std::runtime_error("the trace ends before the fault");
  renumbering.apply(trace, report.findings.front());
  Symbolizer symbols(trace, {});
  write_to_log(finding_text(trace, symbols, report.findings.front()), trace, renumbering);
  give_back_stacks(trace, symbols, report.findings.front());
  return 0;
}

}  // namespace
}  // namespace culprit

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only printing the error could throw
  try {
    const char* path = argc > 1 ? argv[1] : "";
    return argc > 2 && argv[2] == std::string_view("hang") ? culprit::report_hang(path)
                                                           : culprit::report_fault(path);
  } catch (const std::exception& problem) {
    std::cerr << "culprit: " << culprit::printable(problem.what()) << '\n';
    return 1;
  }
}
