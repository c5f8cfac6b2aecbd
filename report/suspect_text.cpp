#include "report/suspect_text.h"

#include "base/search.h"
#include "base/units.h"
#include "diagnose/names.h"
#include "diagnose/origin.h"
#include "replay/analysis/wild_pointers.h"

namespace culprit {
namespace {

constexpr size_t most_hazards = 6;
// In the order of HostRange::Use.
constexpr std::array host_uses{"host heap", "the host's stack", "a host library or executable"};

std::string name_in_summary(const Trace& trace, Symbolizer* symbols, OpId id) {
  return symbols != nullptr ? familiar_name(trace, *symbols, trace[id]) : short_name(trace, trace[id]);
}

class Describer {
 public:
  Describer(const Trace& trace, Symbolizer* symbols, const Suspect& suspect, Finding& finding)
      : trace_(trace), symbols_(symbols), suspect_(suspect), finding_(finding) {}

  void describe() {
    switch (suspect_.kind) {
      case FindingKind::race: return race();
      case FindingKind::use_after_free: return use_after_free();
      case FindingKind::host_buffer_race: return host_buffer_race();
      case FindingKind::kernel_race: return kernel_race();
      case FindingKind::uninitialized_read: return uninitialized_read();
      case FindingKind::out_of_bounds: return out_of_bounds();
      default: return invalid_pointer();
    }
  }

 private:
  std::string name(OpId id) const { return name_in_summary(trace_, symbols_, id); }
  std::string access() const {
    return std::format("{} {} {}", name(suspect_.operation), name_of(suspect_.access),
                       format_size(suspect_.size()));
  }
  Range range_of(OpId made) const {
    return trace_[made].is<Block>() ? trace_[made].as<Block>()->range : trace_[made].as<Alloc>()->range;
  }
  Range allocation() const { return range_of(suspect_.allocation); }
  // What its users call the thing that the operation made.
  std::string_view noun(OpId made) const {
    const auto* block = trace_[made].as<Block>();
    if (block == nullptr) return "allocation";
    if (holds_tensors(block->pool)) return "tensor";
    return block->pool == Pool::rmm ? "buffer" : block->pool == Pool::cupy ? "array" : "block";
  }
  std::string title(OpId made) const {
    return std::format("{} #{} ({})", noun(made), made, format_size(range_of(made).size));
  }

  std::string place() const {
    const Address address = suspect_.first_byte();
    if (!suspect_.allocation) return std::format("at {:#x}", address);
    const Range range = allocation();
    const std::string which = title(suspect_.allocation);
    if (range.contains(address)) return std::format("at offset {} of {}", address - range.begin, which);
    if (address < range.begin) {
      return std::format("at {:#x}, {} before {}", address, format_size(range.begin - address), which);
    }
    if (address == range.end()) return std::format("at {:#x}, just past the end of {}", address, which);
    return std::format("at {:#x}, {} past the end of {}", address, format_size(address - range.end()), which);
  }

  Fact memory() const {
    return {"memory", std::format("{} {}", format_size(suspect_.size()), place()), suspect_.allocation};
  }

  std::string wait_advice(OpId waiter, OpId first) const {
    if (trace_[waiter].in_graph && trace_[waiter].in_graph == trace_[first].in_graph) {
      return std::format("add an edge to the graph, from #{} to #{}", first, waiter);
    }
    // From outside, a node is its graph's launch.
    if (trace_[waiter].in_graph) waiter = trace_[waiter].in_graph;
    if (trace_[first].in_graph) first = trace_[first].in_graph;
    if (!trace_[waiter].stream) {
      return std::format("synchronize stream {} before #{}", trace_[first].stream, waiter);
    }
    return std::format("make stream {} wait, before #{}, for an event recorded after #{} in stream {}",
                       trace_[waiter].stream, waiter, first, trace_[first].stream);
  }

  void remark_on(Role role, std::string_view remark) {
    if (Involved* involved = first_with(finding_.operations, role, &Involved::role))
      involved->remark = remark;
  }

  void race() {
    const OpId first = suspect_.other;
    const OpId second = suspect_.operation;
    finding_.fix = wait_advice(second, first);
    if (first > second) finding_.fix = std::format("issue #{} first, and {}", first, finding_.fix);
    if (suspect_.bytes.empty()) {
      finding_.summary =
          std::format("{} needs {} to run first, and nothing orders them", name(second), name(first));
      return;
    }
    finding_.summary = std::format("{} that {} {}, and nothing orders them", access(), name(first),
                                   trace_[first].is<Alloc>() ? "allocates" : name_of(suspect_.other_access));
    finding_.facts.push_back(memory());
    if (suspect_.is_before_wait) return race_in_chain();
    if (!suspect_.release) return;
    const std::string_view thing = noun(suspect_.allocation);
    finding_.facts.push_back(
        {std::string(thing),
         std::format("the {} allocated at #{} was freed at #{} and reused at #{}, while #{} could still be "
                     "using it{}",
                     thing, suspect_.allocation, suspect_.release, suspect_.neighbour, first,
                     thing == "tensor" ? "; record_stream on it would hold the block back" : "")});
    // The pool hands a block out again in its own stream, and knows of no other unless it is told.
    const auto* block = trace_[suspect_.allocation].as<Block>();
    if (block != nullptr && block->pool <= Pool::pytorch && !trace_[first].in_graph &&
        block->stream != trace_[first].stream) {
      finding_.fix = std::format("call record_stream(stream {}) on tensor #{} before it is freed; or {}",
                                 trace_[first].stream, suspect_.allocation, finding_.fix);
    }
  }

  void race_in_chain() {
    remark_on(Role::second, "a programmatic dependent launch; it gets there before any dependency wait");
    finding_.fix = std::format(
        "call cudaGridDependencySynchronize() in {} before that access, or launch it without programmatic "
        "stream serialization",
        name(suspect_.operation));
  }

  void use_after_free() {
    const OpId free = suspect_.other;
    const std::string_view thing = noun(suspect_.allocation);
    const bool is_block = trace_[suspect_.allocation].is<Block>();
    const std::string_view article = thing == "array" ? "an" : "a";
    if (is_block && trace_[suspect_.operation].in_graph) {
      at_allocation(
          std::format("in a graph, {} of {} {} that was freed before the graph was launched", access(),
                      article, thing),
          std::format("keep a reference to the {} for as long as the graph may be replayed", thing));
    } else if (is_block || suspect_.seen) {
      at_allocation(
          is_block ? std::format("{} of {} {} that has been freed", access(), article, thing)
                   : std::format("{} that {} has freed", access(), name(free)),
          std::format("free the {} after #{}, or stop using its pointer", thing, suspect_.operation));
    } else {
      at_allocation(std::format("{} that {} frees, and nothing makes the free wait", access(), name(free)),
                    wait_advice(free, suspect_.operation));
    }
  }

  void host_buffer_race() {
    finding_.summary =
        std::format("the host {} the {} that {} sends, before anything showed that copy complete",
                    with_role(finding_, Role::free) ? "freed" : "changed or freed",
                    format_size(suspect_.size()), name(suspect_.operation));
    remark_on(Role::witness, "the first call that proves the copy complete; the buffer had changed by then");
    finding_.facts.push_back(memory());
    finding_.fix = std::format(
        "synchronize stream {}, or an event recorded after #{}, before reusing or freeing the buffer",
        trace_[suspect_.operation].stream, suspect_.operation);
  }

  void racing_threads(const Conflict& witness) {
    const bool same_block = witness.first.block == witness.second.block;
    finding_.summary = std::format("two threads of {} touch the same {} memory, and nothing orders them",
                                   name(suspect_.operation), witness.is_shared ? "shared" : "global");
    finding_.facts.push_back(witness.is_shared
                                 ? Fact{"memory", std::format("the word at offset {} of shared memory",
                                                              witness.address % shared_memory_stride)}
                                 : memory());
    finding_.fix = witness.lands_late ? "wait for the asynchronous copy before telling other threads of it"
                   : same_block ? "put a __syncthreads() between the two, or make both atomic"
                                : "order the two by a barrier over both blocks or by a second launch, or "
                                  "make both atomic with the device's scope";
  }

  void kernel_race() {
    if (suspect_.witness) return racing_threads(*suspect_.witness);
    finding_.summary =
        std::format("the result of {} depends on the timing of its own warps", name(suspect_.operation));
    finding_.fix = "put a __syncthreads() between the write to shared memory and its use by other warps";
    std::vector<std::string> places;
    std::string lines;
    for (const auto& [write, offset, line] : suspect_.hazards) {
      std::string place = std::format("{} at {}", write ? "write" : "read",
                                      line.empty() ? std::format("+{:#x}", offset) : line);
      if (places.size() == most_hazards || contains(places, place)) continue;
      lines += (places.empty() ? "" : ", ") + place;
      places.push_back(std::move(place));
    }
    finding_.facts.push_back(
        {"racecheck", lines.empty() ? "it gave no lines; it needs compute-sanitizer on the PATH" : lines});
  }

  // The allocation is among the finding's operations, so its place need not be told again.
  void at_allocation(std::string summary, std::string fix) {
    finding_.summary = std::move(summary);
    const std::string landing = suspect_.neighbour ? ", where " + title(suspect_.neighbour) + " lies" : "";
    finding_.facts.push_back({"memory", memory().text + landing});
    remark_on(Role::victim, "it reads those bytes as its own");
    finding_.fix = std::move(fix);
  }

  void uninitialized_read() {
    at_allocation(access() + " that nothing has written",
                  std::format("write those bytes before #{}, or do not read them", suspect_.operation));
  }

  void out_of_bounds() {
    const bool before = suspect_.first_byte() < allocation().begin;
    const std::string_view thing = noun(suspect_.allocation);
    // An access that has left a temporary of an unseen pool is known only by the pool's allocation.
    const std::string_view side = before ? "before the start of" : "past the end of";
    at_allocation(allocation().contains(suspect_.first_byte())
                      ? access() + " outside its part of a pool"
                      : std::format("{} {} its {}", access(), side, thing),
                  std::format("keep the index within the {}, or allocate what is used", thing));
  }

  void invalid_pointer() {
    const Address address = suspect_.first_byte();
    if (const HostRange* host = host_range_at(trace_, address)) {
      finding_.summary = std::format("{} at {:#x}, which is {}", access(), address,
                                     host_uses.at(static_cast<size_t>(host->use)));
      finding_.fix = "give the kernel a device or pinned copy of that memory";
      remark_on(Role::carrier, "this copy carried the host pointer to the device");
      return;
    }
    finding_.summary = std::format("{} at {:#x}, far from any allocation", access(), address);
    finding_.facts.push_back(memory());
    finding_.fix = "check the pointer and its index: one may be unset, or have overflowed 32 bits";
  }

  const Trace& trace_;
  Symbolizer* symbols_;
  const Suspect& suspect_;
  Finding& finding_;
};

}  // namespace

void describe_suspect(const Trace& trace, Symbolizer* symbols, const Suspect& suspect, Finding& finding) {
  Describer(trace, symbols, suspect, finding).describe();
}

std::string symptom_summary(const Trace& trace, Symbolizer* symbols, const Finding& finding) {
  const OpId guilty = with_role(finding, Role::guilty);
  if (finding.kind == FindingKind::wrong_result) {
    return guilty ? name_in_summary(trace, symbols, guilty) + " runs under the plan's change"
                  : short_name(trace, trace[with_role(finding, Role::readback)]) +
                        " reads back other bytes than in the control";
  }
  return guilty
             ? std::format("{} causes {}", name_in_summary(trace, symbols, guilty), error_name(finding.error))
             : std::format("{} with {} in flight", error_name(finding.error),
                           counted(finding.operations.size(), "candidate", "candidates"));
}

}  // namespace culprit
