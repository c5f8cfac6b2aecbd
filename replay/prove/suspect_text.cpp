#include "replay/prove/suspect_text.h"

#include "base/units.h"
#include "diagnose/names.h"
#include "replay/analysis/tensors.h"
#include "replay/analysis/wild_pointers.h"

namespace culprit {
namespace {

// In the order of AccessKind.
constexpr std::array verbs{"reads", "writes", "updates", "may read", "may write"};
// In the order of HostRange::Use.
constexpr std::array host_uses{"host heap", "the host's stack", "a host library or executable"};

class Describer {
 public:
  Describer(const Model& model, const Suspect& suspect) : trace_(model.trace()), suspect_(suspect) {}

  Finding finding() const {
    switch (suspect_.kind) {
      case FindingKind::race: return race();
      case FindingKind::use_after_free: return use_after_free();
      case FindingKind::host_buffer_race: return host_buffer_race();
      case FindingKind::uninitialized_read: return uninitialized_read();
      case FindingKind::out_of_bounds: return out_of_bounds();
      default: return invalid_pointer();
    }
  }

 private:
  std::string name(OpId id) const { return short_name(trace_, trace_[id]); }
  static const char* verb(AccessKind kind) { return verbs.at(static_cast<size_t>(kind)); }
  std::string access() const {
    return std::format("{} {} {}", name(suspect_.operation), verb(suspect_.access),
                       format_size(suspect_.size()));
  }
  Range allocation() const {
    const Operation& made = trace_[suspect_.allocation];
    return made.is<Tensor>() ? made.as<Tensor>()->range : made.as<Alloc>()->range;
  }

  std::string place() const {
    const Address address = suspect_.first_byte();
    if (!suspect_.allocation) return std::format("at {:#x}", address);
    const Range range = allocation();
    const std::string which =
        std::format("allocation #{} ({})", suspect_.allocation, format_size(range.size));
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

  Finding race() const {
    const OpId first = suspect_.other;
    const OpId second = suspect_.operation;
    Finding finding{.kind = FindingKind::race,
                    .operations = {{Role::first, first}, {Role::second, second}},
                    .fix = wait_advice(second, first)};
    if (first > second) finding.fix = std::format("issue #{} first, and {}", first, finding.fix);
    if (suspect_.bytes.empty()) {
      finding.summary =
          std::format("{} needs {} to run first, and nothing orders them", name(second), name(first));
      return finding;
    }
    finding.summary = std::format("{} that {} {}, and nothing orders them", access(), name(first),
                                  trace_[first].is<Alloc>() ? "allocates" : verb(suspect_.other_access));
    finding.facts.push_back(memory());
    if (const auto reuse = tensor_reuse(trace_, suspect_.first_byte(), first, second)) {
      finding.operations.insert(
          finding.operations.end(),
          {{Role::allocation, reuse->allocated}, {Role::free, reuse->freed}, {Role::reuse, reuse->reused}});
      finding.facts.push_back({"tensor", std::format("the tensor allocated at #{} was freed at #{} and "
                                                     "reused at #{}, while #{} could still be using it; "
                                                     "record_stream on it would hold the block back",
                                                     reuse->allocated, reuse->freed, reuse->reused, first)});
    }
    return finding;
  }

  Finding freed_tensor() const {
    return {.kind = FindingKind::use_after_free,
            .summary = std::format("in a graph, {} of a tensor that was freed before the graph was launched",
                                   access()),
            .operations = {{Role::access, suspect_.operation},
                           {Role::free, suspect_.other},
                           {Role::allocation, suspect_.allocation}},
            .facts = {{"memory", memory().text}},
            .fix = "keep a reference to the tensor for as long as the graph may be replayed"};
  }

  Finding use_after_free() const {
    const OpId free = suspect_.other;
    if (trace_[free].is<Tensor>()) return freed_tensor();
    return {.kind = FindingKind::use_after_free,
            .summary = suspect_.seen ? std::format("{} that {} has freed", access(), name(free))
                                     : std::format("{} that {} frees, and nothing makes the free wait",
                                                   access(), name(free)),
            .operations = {{Role::access, suspect_.operation},
                           {Role::free, free},
                           {Role::allocation, suspect_.allocation}},
            .facts = {{"memory", memory().text}},
            .fix = suspect_.seen ? std::format("free the allocation after #{}, or stop using its pointer",
                                               suspect_.operation)
                                 : wait_advice(free, suspect_.operation)};
  }

  Finding host_buffer_race() const {
    return {.kind = FindingKind::host_buffer_race,
            .summary = std::format(
                "the host changed or freed the {} that {} sends, before anything showed that copy complete",
                format_size(suspect_.size()), name(suspect_.operation)),
            .operations = {{Role::copy, suspect_.operation},
                           {Role::witness, suspect_.other,
                            "the first call that proves the copy complete; the buffer had changed by then"}},
            .facts = {memory()},
            .fix = std::format(
                "synchronize stream {}, or an event recorded after #{}, before reusing or freeing the buffer",
                trace_[suspect_.operation].stream, suspect_.operation)};
  }

  Finding at_allocation(std::string summary, std::string fix) const {
    return {.kind = suspect_.kind,
            .summary = std::move(summary),
            .operations = {{Role::access, suspect_.operation}, {Role::allocation, suspect_.allocation}},
            .facts = {{"memory", memory().text}},
            .fix = std::move(fix)};
  }

  Finding uninitialized_read() const {
    return at_allocation(
        access() + " that nothing has written",
        std::format("write those bytes before #{}, or do not read them", suspect_.operation));
  }

  Finding out_of_bounds() const {
    const bool before = suspect_.first_byte() < allocation().begin;
    return at_allocation(
        std::format("{} {} its allocation", access(), before ? "before the start of" : "past the end of"),
        "keep the index within the allocation, or allocate what is used");
  }

  Finding invalid_pointer() const {
    Finding finding{.kind = FindingKind::invalid_pointer, .operations = {{Role::access, suspect_.operation}}};
    const Address address = suspect_.first_byte();
    if (const HostRange* host = host_range_at(trace_, address)) {
      finding.summary = std::format("{} at {:#x}, which is {}", access(), address,
                                    host_uses.at(static_cast<size_t>(host->use)));
      finding.fix = "give the kernel a device or pinned copy of that memory";
      if (suspect_.other) {
        finding.operations.push_back(
            {Role::carrier, suspect_.other, "this copy carried the host pointer to the device"});
      }
      return finding;
    }
    finding.summary = std::format("{} at {:#x}, far from any allocation", access(), address);
    finding.facts.push_back(memory());
    finding.fix = "check the pointer and its index: one may be unset, or have overflowed 32 bits";
    return finding;
  }

  const Trace& trace_;
  const Suspect& suspect_;
};

}  // namespace

Finding describe_suspect(const Model& model, const Suspect& suspect, uint64_t count) {
  Finding finding = Describer(model, suspect).finding();
  finding.count = count;
  return finding;
}

}  // namespace culprit
