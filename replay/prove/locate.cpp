#include "replay/prove/locate.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/log.h"
#include "base/search.h"
#include "base/timings.h"
#include "diagnose/kernel_lines.h"
#include "driver/driver.h"
#include "replay/model/kernel_code.h"

namespace culprit {
namespace {

using Sought = Query::Sought;

// Every access of the launch is compared with each span.
constexpr size_t most_spans = 16;
constexpr size_t most_lines_per_launch = 4;

std::vector<Span> sample_of(const std::vector<Span>& spans) {
  if (spans.size() <= most_spans) return spans;
  std::vector<Span> sample;
  sample.reserve(most_spans);
  for (size_t index = 0; index < most_spans; ++index)
    sample.push_back(spans[index * (spans.size() - 1) / (most_spans - 1)]);
  return sample;
}

std::optional<Sought> cause_of(Result error) {
  if (error == Result{CUDA_ERROR_MISALIGNED_ADDRESS}) return Sought::misaligned_address;
  if (error == Result{CUDA_ERROR_ILLEGAL_ADDRESS} || error == Result{CUDA_ERROR_INVALID_ADDRESS_SPACE})
    return Sought::wild_address;
  return std::nullopt;
}

// The device heap and a grid's barrier lie outside the recorded memory too, and would pass for wild.
bool uses_drivers_memory(const Model& model, const Launch& launch) {
  const LaunchAttribute* cooperative =
      first_with(launch.attributes, uint32_t{CU_LAUNCH_ATTRIBUTE_COOPERATIVE}, &LaunchAttribute::id);
  return (cooperative != nullptr && cooperative->value[0] != std::byte{0}) ||
         kernels_using_heap(model).contains(launch.kernel);
}

// Whether such an access to the suspect's bytes is part of what is wrong.
bool takes_part(const Suspect& suspect, const Instruction& instruction) {
  if (suspect.kind == FindingKind::uninitialized_read) return reads(instruction.access);
  if (suspect.kind != FindingKind::race) return true;
  return conflict(instruction.access,
                  instruction.launch == suspect.operation ? suspect.other_access : suspect.access);
}

class Search {
 public:
  Search(const Model& model, Ledger& ledger) : model_(model), lines_(model.trace()) {
    for (Entry& entry : ledger.entries) {
      if (entry.is_finding()) ask_about(entry);
    }
  }

  const task::Locate& queries() const { return queries_; }

  void enter(const Outcome& outcome) {
    for (size_t index = 0; index < std::min(queries_.size(), outcome.instructions.size()); ++index) {
      const Query& query = queries_[index];
      Entry& entry = *askers_[index];
      if (query.sought != Sought::bytes) {
        // Where the launch faults, the thread that touches the suspect's very bytes may not get its turn.
        const bool has_faulted =
            cause_of(outcome.fault) == query.sought && outcome.running == std::vector{query.launch};
        if (!has_faulted || !entry.finding.instructions.empty()) continue;
      }
      std::vector<Instruction> found = outcome.instructions[index];
      std::erase_if(
          found, [&](const Instruction& one) { return entry.suspect && !takes_part(*entry.suspect, one); });
      std::ranges::move(one_for_each_line(std::move(found)), std::back_inserter(entry.finding.instructions));
    }
  }

 private:
  void ask_about(Entry& entry) {
    using enum FindingKind;
    const Finding& finding = entry.finding;
    if (finding.kind == fault) {
      for (const Involved& involved : finding.operations) {
        if (involved.role == Role::guilty || involved.role == Role::candidate)
          ask_for_fault(entry, involved.operation);
      }
    }
    constexpr std::array about_bytes{use_after_free, out_of_bounds, invalid_pointer, race,
                                     uninitialized_read};
    if (!entry.suspect || entry.suspect->bytes.empty() || !contains(about_bytes, finding.kind)) return;
    const Suspect& suspect = *entry.suspect;
    if (finding.kind == race) ask(entry, {suspect.other, Sought::bytes, sample_of(suspect.bytes)});
    ask(entry, {suspect.operation, Sought::bytes, sample_of(suspect.bytes)});
    if (suspect.seen) ask_for_fault(entry, suspect.operation);
  }

  void ask_for_fault(Entry& entry, OpId id) {
    const auto* launch = model_.trace()[id].as<Launch>();
    const auto cause = cause_of(entry.finding.error);
    if (launch == nullptr || !cause) return;
    if (*cause != Sought::wild_address || !uses_drivers_memory(model_, *launch)) ask(entry, {id, *cause});
  }

  void ask(Entry& entry, Query query) {
    if (!model_.trace()[query.launch].is<Launch>()) return;
    queries_.push_back(std::move(query));
    askers_.push_back(&entry);
  }

  // An unrolled loop has many instructions to a line.
  std::vector<Instruction> one_for_each_line(std::vector<Instruction> found) {
    const Trace& trace = model_.trace();
    std::ranges::sort(found, {}, [](const Instruction& one) { return std::tie(one.function, one.offset); });
    std::vector<Instruction> kept;
    for (Instruction& next : found) {
      const CodeId code = trace.kernels.at(trace[next.launch].as<Launch>()->kernel).code;
      if (const auto source = lines_.line(code, next.function, next.offset)) {
        next.file = source->file;
        next.line = source->line;
      }
      const auto is_alike = [&](const Instruction& other) {
        return next.line != 0 && other.line == next.line && other.file == next.file &&
               other.access == next.access;
      };
      if (std::ranges::none_of(kept, is_alike)) kept.push_back(std::move(next));
      if (kept.size() == most_lines_per_launch) break;
    }
    return kept;
  }

  const Model& model_;
  KernelLines lines_;
  task::Locate queries_;
  // For each query.
  std::vector<Entry*> askers_;
};

bool has_note(const Ledger& ledger, Remark::Reason reason) {
  return contains(ledger.notes, reason, &Remark::reason);
}

}  // namespace

void locate_accesses(const Bench& bench, Ledger& ledger) {
  locate_accesses(bench, ledger, {.trace = bench.model.trace().id, .order = Order::sync});
}

void locate_accesses(const Bench& bench, Ledger& ledger, Plan plan) {
  const bool lacks_patches = ledger.coverage && !ledger.coverage->without_sanitizer.empty();
  if (lacks_patches || has_note(ledger, Remark::Reason::saved_footprints) ||
      has_note(ledger, Remark::Reason::injected))
    return;
  try {
    Search search(bench.model, ledger);
    if (search.queries().empty()) return;
    const Phase phase("finding lines");
    bench.progress("finding the lines within the kernels");
    plan.task = search.queries();
    // The patches serve one launch at a time.
    if (plan.order == Order::recorded) plan.order = Order::sync;
    plan.memory.restore_checkpoints |= has_note(ledger, Remark::Reason::checkpoints_restored);
    search.enter(bench.runner.run(plan));
  } catch (const std::exception& problem) {
    debug_log("the findings get no lines: {}", problem.what());
  }
}

}  // namespace culprit
