#include "replay/model/chains.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/search.h"
#include "capture_format/instructions.h"

namespace culprit {
namespace {

using Early = Link::Early;
using Test = bool (*)(MachineInstruction);

// CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION.
constexpr uint32_t programmatic_serialization = 6;
// Few kernels fit on a GPU at once.
constexpr size_t most_overtaken = 8;

// ACQBULK, PREEXIT and MEMBAR.
bool is_wait(MachineInstruction instruction) { return instruction.opcode() == 0x02e; }
bool is_trigger(MachineInstruction instruction) { return instruction.opcode() == 0x02d; }
bool is_fence(MachineInstruction instruction) { return instruction.opcode() == 0x192; }

// A call to another section, which may do anything.
bool is_far_call(MachineInstruction instruction) { return instruction.opcode() == 0x143; }

// A thread that passes one may be behind another thread's wait.
bool may_be_barrier(MachineInstruction instruction) {
  // BAR, SYNCS on an mbarrier, and UCGABAR.
  constexpr std::array<uint64_t, 3> opcodes{0x11d, 0x1a7, 0x1c7};
  return contains(opcodes, instruction.opcode()) || is_far_call(instruction);
}

bool is_load_or_store(MachineInstruction instruction) {
  // LD, LDG, ST, STG and LDGSTS.
  constexpr std::array<uint64_t, 5> opcodes{0x180, 0x181, 0x185, 0x186, 0x1ae};
  return contains(opcodes, instruction.opcode());
}

// Every access to memory has an opcode from here on. So have a few that touch no global memory.
bool may_touch_global_memory(MachineInstruction instruction) {
  // LDC, LDCU and S2UR.
  constexpr std::array<uint64_t, 3> harmless{0x182, 0x1ac, 0x1c3};
  return (instruction.opcode() >= 0x160 && !contains(harmless, instruction.opcode())) ||
         is_far_call(instruction);
}

class LinkReader {
 public:
  LinkReader(std::span<const CubinFunction> functions, const CommonPath& path)
      : functions_(functions),
        code_(functions.front().code),
        path_(path),
        graph_(code_),
        ahead_(graph_.reached_from({path.next})) {}

  Link read(uint32_t compute_capability) const {
    Link link;
    find_early(link);
    const size_t trigger = place_in_path(
        [](MachineInstruction instruction) { return is_trigger(instruction) && always_runs(instruction); });
    link.triggers_before_wait = trigger < std::min(place_in_path(is_wait), place_in_path(is_far_call));
    link.exposes_reads = trigger < place_in_path(may_touch_global_memory);
    // A fence before the trigger makes earlier writes visible.
    link.exposes_writes = link.exposes_reads || (may_run(is_trigger) && !may_run(is_fence));
    link.may_use_flags = std::ranges::any_of(functions_, [&](const CubinFunction& function) {
      return has_ordering_atomics(function.code) ||
             !strong_accesses_in(function.code, compute_capability).empty();
    });
    return link;
  }

 private:
  // The path's length if it has none.
  size_t place_in_path(Test test) const {
    const auto found = std::ranges::find_if(path_.instructions,
                                            [&](size_t index) { return test(instruction_at(code_, index)); });
    return static_cast<size_t>(found - path_.instructions.begin());
  }
  bool is_in_path(Test test) const { return place_in_path(test) < path_.instructions.size(); }

  std::vector<size_t> beyond_path(Test test) const {
    std::vector<size_t> found;
    for (size_t index = 0; index < instruction_count(code_); ++index) {
      if ((ahead_[index] || !graph_.is_complete()) && test(instruction_at(code_, index)))
        found.push_back(index);
    }
    return found;
  }

  bool is_in_other_section(Test test) const {
    return std::ranges::any_of(functions_, [&](const CubinFunction& function) {
      return function.code.data() != code_.data() && any_instruction(function.code, test);
    });
  }

  bool may_run(Test test) const {
    return is_in_path(test) || !beyond_path(test).empty() || is_in_other_section(test);
  }

  void find_early(Link& link) const {
    if (!may_run(is_wait)) {
      link.early = Early::all;
      return;
    }
    const size_t first_wait = place_in_path(is_wait);
    if (first_wait < place_in_path(may_touch_global_memory)) return;
    if (!graph_.is_complete() || is_in_other_section(is_wait)) {
      link.early = Early::unknown;
      return;
    }
    std::vector<size_t> waits = beyond_path(is_wait);
    if (is_in_path(is_wait)) waits.push_back(path_.instructions[first_wait]);
    std::vector<size_t> stops = beyond_path(may_be_barrier);
    stops.insert(stops.end(), waits.begin(), waits.end());
    const std::vector<bool> may_be_late = graph_.reached_from(stops);
    // A warp that never waits may poll for a sign from one that did, so only the way to a wait counts.
    const std::vector<bool> leads_to_wait = graph_.leading_to(waits);
    for (size_t index = 0; index < instruction_count(code_); ++index) {
      if (leads_to_wait[index] && !may_be_late[index] && is_load_or_store(instruction_at(code_, index)))
        link.early_offsets.push_back(index * sizeof(MachineInstruction));
    }
    if (!link.early_offsets.empty()) link.early = Early::some;
  }

  std::span<const CubinFunction> functions_;
  Bytes code_;
  const CommonPath& path_;
  ControlFlowGraph graph_;
  // What a thread can reach from the end of the path.
  std::vector<bool> ahead_;
};

}  // namespace

// Anything else between the two, or a wait for another stream, counts as a full order.
OpId Chains::chained_to(OpId launch) const {
  const auto* body = model_.trace()[launch].as<Launch>();
  const auto* attribute = body != nullptr
                              ? first_with(body->attributes, programmatic_serialization, &LaunchAttribute::id)
                              : nullptr;
  if (attribute == nullptr || attribute->value[0] == std::byte{0} || !model_.runs(launch) ||
      model_.gpu()->compute_capability < 90)
    return {};
  const OpId previous = model_.precedence().previous(launch);
  return previous && model_.trace()[previous].is<Launch>() && model_.precedence().waits(launch).empty()
             ? previous
             : OpId{};
}

std::vector<OpId> Chains::overtaken_by(const Operation& operation) {
  std::vector<OpId> overtaken;
  OpId earlier = operation.id;
  for (size_t steps = 0; steps < most_overtaken; ++steps) {
    earlier = chained_to(earlier);
    if (!earlier || model_.precedence().known_complete_at(earlier) < operation.entered) break;
    const Link& link = link_of(earlier);
    if (link.exposes_writes) overtaken.push_back(earlier);
    if (!link.triggers_before_wait) break;
  }
  return overtaken;
}

const Link& Chains::link_of(OpId launch) {
  static const Link unread{.early = Early::unknown};
  if (code_.empty()) code_ = code_of_launched_kernels(model_);
  const Launch& body = *model_.trace()[launch].as<Launch>();
  const auto* functions = value_at(code_, body.kernel);
  if (functions == nullptr || functions->empty() || functions->front().code.empty()) return unread;
  const uint32_t compute_capability = model_.gpu()->compute_capability;
  const auto [entry, is_new] = links_.try_emplace(
      {body.kernel, common_path(functions->front().code, body.arguments, compute_capability)});
  if (is_new) entry->second = LinkReader(*functions, entry->first.second).read(compute_capability);
  return entry->second;
}

}  // namespace culprit
