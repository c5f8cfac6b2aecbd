#include "capture_format/instructions.h"

#include <array>

#include "base/search.h"
#include "capture_format/machine_instruction.h"

namespace culprit {

bool has_bulk_copies(Bytes instructions) {
  // UTMALDG, UTMASTG, UTMAREDG, UBLKCP and UBLKRED.
  constexpr std::array<uint64_t, 5> opcodes{0x1b4, 0x1b5, 0x1b6, 0x1ba, 0x1bb};
  return any_instruction(
      instructions, [&](MachineInstruction instruction) { return contains(opcodes, instruction.opcode()); });
}

bool has_system_fence(Bytes instructions) {
  constexpr uint64_t membar = 0x192;
  constexpr uint64_t system_scope = 3;
  return any_instruction(instructions, [&](MachineInstruction instruction) {
    return instruction.opcode() == membar && (instruction.high >> 12 & 7) == system_scope;
  });
}

bool has_ordering_atomics(Bytes instructions) {
  // ATOM and ATOMG on integers, each also as compare-and-swap.
  constexpr std::array<uint64_t, 4> opcodes{0x18a, 0x18b, 0x1a8, 0x1a9};
  constexpr uint64_t no_register = 0xff;
  return any_instruction(instructions, [&](MachineInstruction instruction) {
    return contains(opcodes, instruction.opcode()) && (instruction.low >> 16 & 0xff) != no_register;
  });
}

std::vector<StrongAccess> strong_accesses_in(Bytes instructions, uint32_t compute_capability) {
  // LD and LDG; ST and STG.
  constexpr std::array<uint64_t, 2> loads{0x180, 0x181};
  constexpr std::array<uint64_t, 2> stores{0x185, 0x186};
  const uint64_t gpu_scope = compute_capability < 80 ? 0xa : 0x7;
  const uint64_t system_scope = compute_capability < 80 ? 0xb : 0xa;
  std::vector<StrongAccess> accesses;
  for_each_instruction(instructions, [&](uint64_t offset, MachineInstruction instruction) {
    const bool is_load = contains(loads, instruction.opcode());
    const uint64_t scope = instruction.high >> 13 & 0xf;
    if ((is_load || contains(stores, instruction.opcode())) && (scope == gpu_scope || scope == system_scope))
      accesses.push_back({offset, is_load && scope == gpu_scope});
  });
  return accesses;
}

AsyncCopies async_copies_in(Bytes instructions) {
  constexpr uint64_t ldgsts = 0x1ae;
  constexpr uint64_t zfill = uint64_t{1} << 18;
  AsyncCopies copies;
  for_each_instruction(instructions, [&](uint64_t offset, MachineInstruction instruction) {
    if (instruction.opcode() != ldgsts) return;
    ((instruction.high & zfill) != 0 ? copies.with_zero_fill : copies.whole).push_back(offset);
  });
  return copies;
}

}  // namespace culprit
