#include "diagnose/pointers.h"

#include <algorithm>

#include "base/search.h"
#include "diagnose/describe.h"

namespace culprit {
namespace {

// Within this distance of an allocation, a number is unlikely to be anything but a pointer.
constexpr uint64_t neighbourhood = uint64_t{1} << 30;

uint64_t distance(Address address, Range range) {
  return address < range.begin ? range.begin - address : address - std::min(address, range.end());
}

}  // namespace

PointerCheck::PointerCheck(const Trace& trace, const Precedence& precedence, Tick fault)
    : trace_(trace), precedence_(precedence), fault_(fault), memory_(trace.operations) {
  for (const Operation& operation : trace.operations) {
    if (const auto* global = operation.as<Global>()) globals_.push_back(global->range);
  }
}

BadPointer PointerCheck::worst_of(OpId operation) const {
  BadPointer worst = check_launch(trace_[operation]);
  for (const Operation& node : trace_.operations_after(operation)) {
    if (node.in_graph != operation) break;
    BadPointer found = check_launch(node);
    if (found.kind < worst.kind)
      worst = {found.kind, std::format("in {}, {}", mention(trace_, node.id), found.text)};
  }
  return worst;
}

BadPointer PointerCheck::check_launch(const Operation& launch) const {
  const auto* body = launch.as<Launch>();
  if (body == nullptr) return {};
  const std::vector<Parameter>& parameters = trace_.kernels.at(body->kernel).parameters;
  BadPointer worst;
  for (uint32_t offset = 0; const Address word : argument_words(*body)) {
    const bool whole = contains(parameters, Parameter{offset, sizeof word});
    if (BadPointer found = check_word(launch, word, whole); found.kind < worst.kind) worst = std::move(found);
    offset += sizeof word;
  }
  return worst;
}

BadPointer PointerCheck::check_word(const Operation& launch, Address word, bool whole_parameter) const {
  const Tenants::View allocations = memory_.allocations().before(launch.id);
  const Allocation* allocation = allocations.last_at(word);
  if (allocation == nullptr) return check_unknown(allocations, word, whole_parameter);
  const std::string points =
      std::format("its argument {:#x} points into allocation #{}", word, allocation->made_by);
  const OpId free = allocation->ended_by;
  if (!allocation->is_live_before(launch.id))
    return {BadPointer::Kind::freed, std::format("{}, which #{} had freed", points, free)};
  if (!free || trace_[free].entered >= fault_ || precedence_.ordered(launch.id, free)) return {};
  return {BadPointer::Kind::freed_in_flight,
          std::format("{}, which #{} freed without waiting for it", points, free)};
}

// A struct's padding holds whatever was on the host's stack, so only a whole parameter counts as a host
// pointer.
BadPointer PointerCheck::check_unknown(const Tenants::View& allocations, Address word,
                                       bool whole_parameter) const {
  const auto holds = [&](Range range) { return range.contains(word); };
  const Allocation* nearest = allocations.nearest_live(word);
  // One past the end is an iterator.
  if (std::ranges::any_of(globals_, holds) || (nearest != nullptr && nearest->range.end() == word)) return {};
  if (std::ranges::any_of(trace_.host_memory.ranges, holds, &HostRange::range)) {
    if (!whole_parameter) return {};
    return {BadPointer::Kind::unknown,
            std::format("its argument {:#x} points into host memory that is not pinned", word)};
  }
  if (nearest == nullptr || distance(word, nearest->range) > neighbourhood) return {};
  return {BadPointer::Kind::unknown,
          std::format("its argument {:#x} lies in no allocation that the trace knows", word)};
}

}  // namespace culprit
