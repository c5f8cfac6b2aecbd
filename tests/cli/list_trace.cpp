// Prints a trace's blocks, queries, graph nodes and batch copies with what `culprit show` leaves out, a line
// for each.

#include <algorithm>
#include <array>
#include <format>
#include <iostream>
#include <span>

#include "capture_format/trace.h"

using namespace culprit;

namespace {

constexpr std::array events{"made", "held_back", "freed", "resized", "unknown_layout"};
constexpr std::array bases{"waited",      "polled",         "first_query",
                           "pools_query", "librarys_query", "watchdogs_query"};

std::string describe(const Trace& trace, const Operation& operation, const Block& block) {
  const Stack& stack = trace.stacks.at(operation.stack);
  return std::format("block {} {} {} {} {} {:d} {}", events.at(static_cast<size_t>(block.event)),
                     block.pool == Pool::pytorch ? "device" : "pinned", block.range.begin.value,
                     block.range.size, block.stream.value, block.for_graph,
                     stack.managed.empty() ? "?" : stack.managed.front().function);
}

// Time is told by the number of synchronisations so far.
std::string describe(const Trace& trace, const Operation& node, const Memset& memset) {
  const auto before = std::span(trace.operations).first(node.captured_before.value - 1);
  return std::format("node {} {}", memset.value, std::ranges::count_if(before, [](const Operation& earlier) {
                       return earlier.is<Sync>();
                     }));
}

std::string describe(const Transfer& member) {
  return std::format("member {} {} {} {} {} {} {:d}", member.from.address.value, member.to.address.value,
                     member.from.width, member.from.height, member.from.pitch, member.to.pitch,
                     member.read_during_call);
}

}  // namespace

int main(int, char** argv) try {
  const Trace trace = read_trace(argv[1]);
  for (const Operation& operation : trace.operations) {
    if (const auto* block = operation.as<Block>()) std::cout << describe(trace, operation, *block) << '\n';
    if (const auto* sync = operation.as<Sync>())
      std::cout << "sync " << bases.at(static_cast<size_t>(sync->basis)) << '\n';
    if (const auto* copy = operation.as<Copy>(); copy != nullptr && copy->batch) {
      for (const Transfer& member : copy->transfers) std::cout << describe(member) << '\n';
    }
    if (const auto* memset = operation.as<Memset>(); memset != nullptr && operation.captured_before)
      std::cout << describe(trace, operation, *memset) << '\n';
  }
} catch (const std::exception& problem) {
  std::cerr << problem.what() << '\n';
  return 1;
}
