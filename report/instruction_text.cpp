#include "report/instruction_text.h"

#include <format>

#include "diagnose/kernel_lines.h"
#include "diagnose/names.h"

namespace culprit {
namespace {

std::string coordinates(const Dimensions& place) {
  return std::format("({},{},{})", place[0], place[1], place[2]);
}

std::string place_of(const Trace& trace, const Instruction& instruction) {
  if (!instruction.file.empty())
    return instruction_place(SourceLine{.file = instruction.file, .line = instruction.line},
                             instruction.offset);
  const Kernel& kernel = trace.kernels.at(trace[instruction.launch].as<Launch>()->kernel);
  return (instruction.function == kernel.name ? "" : without_signature(demangle(instruction.function))) +
         instruction_place(std::nullopt, instruction.offset);
}

}  // namespace

void describe_instructions(const Trace& trace, Finding& finding) {
  const bool has_one_launch = with_role(finding, Role::access) || with_role(finding, Role::guilty);
  for (const Instruction& instruction : finding.instructions) {
    std::string text(access_nouns.at(static_cast<size_t>(instruction.access)));
    if (instruction.bad_address) text += std::format(" of {:#x}", *instruction.bad_address);
    if (!has_one_launch) text += std::format(" by #{}", instruction.launch);
    finding.facts.push_back(
        {instruction_label, std::format("{} at {}, block {} thread {}", text, place_of(trace, instruction),
                                        coordinates(instruction.block), coordinates(instruction.thread))});
  }
}

}  // namespace culprit
