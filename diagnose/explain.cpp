#include "diagnose/explain.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/search.h"
#include "base/units.h"
#include "diagnose/blame.h"
#include "diagnose/describe.h"
#include "diagnose/failures.h"
#include "diagnose/health.h"
#include "diagnose/names.h"

namespace culprit {
namespace {

constexpr size_t most_candidates_listed = 32;
constexpr size_t most_echoes_listed = 3;

// Work that a gap hides may have been running too.
bool has_unseen_work(const Trace& trace, const Operation& surfaced) {
  return std::ranges::any_of(trace.operations, [&](const Operation& operation) {
    const auto* gap = operation.as<Gap>();
    return gap != nullptr && gap->hides_work && operation.succeeded() && !operation.stream &&
           operation.entered < surfaced.returned;
  });
}

std::string summary_of(const Trace& trace, const Blame& blame, bool certain) {
  const Operation& surfaced = trace[blame.surfaced];
  const std::string error = error_name(surfaced.result);
  if (blame.candidates.empty()) return error + " with no recorded work in flight";
  const OpId suspect = blame.candidates.front().operation;
  const std::string name = short_name(trace, trace[suspect]);
  if (!certain) {
    return std::format("{} with {} in flight; {} is first among them", error,
                       counted(blame.candidates.size(), "candidate", "candidates"), name);
  }
  if (suspect == surfaced.id) return std::format("{} caused {}", name, error);
  const auto between = std::ranges::count_if(trace.operations, [&](const Operation& operation) {
    return operation.is<Launch>() && operation.in_graph != suspect && suspect < operation.id &&
           operation.id < surfaced.id;
  });
  const std::string distance =
      between == 0 ? "" : counted(static_cast<uint64_t>(between), "launch", "launches") + " later ";
  return std::format("{} caused {}, which surfaced {}in {}", name, error, distance,
                     short_name(trace, surfaced));
}

Finding injected_finding(const Trace& trace, const Blame& blame) {
  const Result error = trace[blame.surfaced].result;
  const Operation& injected = trace[blame.injected];
  return {.kind = FindingKind::fault,
          .summary = std::format("{} was injected at {}", error_name(error), short_name(trace, injected)),
          .error = error,
          .operations = {{Role::injected, injected.id}},
          .facts = {{"rule", injected.injected.rule}}};
}

Finding blamed_finding(const Trace& trace, const Blame& blame) {
  const Operation& surfaced = trace[blame.surfaced];
  const bool certain = blame.candidates.size() == 1 && !has_unseen_work(trace, surfaced);
  Finding finding{FindingKind::fault, summary_of(trace, blame, certain), surfaced.result};
  for (const Candidate& candidate :
       std::span(blame.candidates).first(std::min(blame.candidates.size(), most_candidates_listed))) {
    finding.operations.push_back(
        {certain ? Role::guilty : Role::candidate, candidate.operation, candidate.pointer.text});
  }
  if (!trace.ends_in_flight_mode) {
    finding.command = command_for("replay", trace, {"--sync"});
  } else if (!certain) {
    finding.facts.push_back(
        {"next", "set CULPRIT_SYNC=1 to leave fewer in flight, or run the job under `culprit hunt`"});
  }
  return finding;
}

Finding fault_finding(const Trace& trace, const Blame& blame) {
  const Operation& surfaced = trace[blame.surfaced];
  Finding finding = blame.injected ? injected_finding(trace, blame) : blamed_finding(trace, blame);
  const std::vector<Fact> closing = std::exchange(finding.facts, {});
  if (blame.injected != surfaced.id) finding.operations.push_back({Role::surfaced, surfaced.id});
  for (const OpId echo : std::span(blame.echoes).first(std::min(blame.echoes.size(), most_echoes_listed))) {
    finding.operations.push_back({Role::echo, echo});
  }

  if (!blame.echoes.empty()) {
    finding.facts.push_back({"echoes", counted(blame.echoes.size(), "later call", "later calls") +
                                           " failed only because the fault had killed the context"});
  }
  if (blame.waiting != 0 && !blame.injected) {
    finding.facts.push_back({"queued", counted(blame.waiting, "more operation was", "more operations were") +
                                           " waiting, and never started"});
  }
  std::ranges::move(last_failed_allocations(trace, surfaced), std::back_inserter(finding.facts));
  for (const auto& [id, context] : trace.contexts) {
    if (surfaced.context && id != surfaced.context) continue;
    finding.facts.push_back({"gpu", describe(context.gpu, trace.process)});
    if (const auto health = trace.health.find(id); health != trace.health.end()) {
      finding.facts.push_back({"health", describe(health->second)});
    }
  }
  finding.facts.insert(finding.facts.end(), closing.begin(), closing.end());
  return finding;
}

// One line for each distinct text, naming its first operation, in the order of those.
std::vector<Remark> grouped(const Trace& trace, const std::function<std::string(const Operation&)>& text_of) {
  std::map<std::string, std::vector<OpId>> groups;
  for (const Operation& operation : trace.operations) {
    if (std::string text = text_of(operation); !text.empty()) groups[std::move(text)].push_back(operation.id);
  }
  std::map<OpId, Remark> by_first;
  for (const auto& [text, ids] : groups) {
    const std::string more = ids.size() == 1 ? "" : std::format(" and {} more", ids.size() - 1);
    by_first[ids.front()] = in_words(std::format("{} (#{}{})", text, ids.front(), more));
  }
  const auto lines = std::views::values(by_first);
  return {lines.begin(), lines.end()};
}

// `stuck` is the call at which a sticky error was injected, if there is one.
std::string trouble_with(const Trace& trace, const Operation& operation, const Operation* stuck) {
  const std::string& rule = operation.injected.rule;
  if (operation.succeeded()) {
    return operation.injected
               ? std::format("the rule \"{}\" was injected at {}", rule, short_name(trace, operation))
               : "";
  }
  const auto blamed_on = [](const Operation& call) {
    return std::format(", injected by the rule \"{}\"", call.injected.rule);
  };
  std::string cause;
  if (operation.injected.effect == Injection::Effect::error) {
    cause = blamed_on(operation);
  } else if (stuck != nullptr && operation.returned >= stuck->returned && operation.result == stuck->result) {
    cause = blamed_on(*stuck);
  }
  return std::format("{} failed with {}{}", short_name(trace, operation), error_name(operation.result),
                     cause);
}

}  // namespace

Ledger explain(const Trace& trace) {
  Ledger ledger{.search = SearchKind::fatal_error, .operations = trace.operation_count()};
  const auto blame = assign_blame(trace);
  if (blame) ledger.add(fault_finding(trace, *blame));

  ledger.doubts = grouped(trace, [](const Operation& operation) {
    const auto* gap = operation.as<Gap>();
    return gap != nullptr && operation.succeeded() && gap->reason != end_of_window
               ? "the trace has a gap: " + gap->reason
               : "";
  });
  if (std::ranges::none_of(trace.operations, is_work))
    ledger.doubts.push_back(in_words("no GPU work was recorded"));
  const std::vector<OpId> echoes = blame ? blame->echoes : std::vector<OpId>{};
  const Operation* stuck = first_with(trace.operations, Injection::Effect::sticky,
                                      [](const Operation& operation) { return operation.injected.effect; });
  ledger.notes = grouped(trace, [&](const Operation& operation) {
    const bool is_told = blame && (operation.id == blame->surfaced || operation.id == blame->injected ||
                                   std::ranges::binary_search(echoes, operation.id));
    return is_told ? "" : trouble_with(trace, operation, stuck);
  });
  if (std::string note = knock_on_note(trace); !note.empty())
    ledger.notes.push_back(in_words(std::move(note)));
  return ledger;
}

std::string shell_word(std::string_view word) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
  if (!word.empty() && word.find_first_not_of(plain) == std::string_view::npos) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

std::string command_for(std::string_view subcommand, const Trace& trace,
                        const std::vector<std::string>& arguments) {
  const std::string path = trace.path.string();
  std::string command =
      std::format("culprit {} {}", subcommand, shell_word(path.starts_with('-') ? "./" + path : path));
  for (const std::string& argument : arguments) command += ' ' + shell_word(argument);
  if (trace.part && subcommand != "explain") command += std::format(" --gpu {}", trace.part->gpu);
  return command;
}

}  // namespace culprit
