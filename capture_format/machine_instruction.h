#pragma once

#include <cstdint>
#include <cstring>

#include "capture_format/ids.h"

namespace culprit {

// One instruction of a GPU's machine code.
struct MachineInstruction {
  uint64_t low = 0;
  uint64_t high = 0;

  // Without the bits that tell the kinds of its operands.
  uint64_t opcode() const { return low & 0x1ff; }
  uint64_t opcode_with_operand_kinds() const { return low & 0xfff; }
};

inline size_t instruction_count(Bytes code) { return code.size() / sizeof(MachineInstruction); }

inline MachineInstruction instruction_at(Bytes code, size_t index) {
  MachineInstruction instruction;
  std::memcpy(&instruction, &code[index * sizeof instruction], sizeof instruction);
  return instruction;
}

void for_each_instruction(Bytes code, const auto& take) {
  for (size_t index = 0; index < instruction_count(code); ++index)
    take(uint64_t{index * sizeof(MachineInstruction)}, instruction_at(code, index));
}

bool any_instruction(Bytes code, const auto& matches) {
  bool found = false;
  for_each_instruction(code,
                       [&](uint64_t, MachineInstruction instruction) { found |= matches(instruction); });
  return found;
}

}  // namespace culprit
