#include "capture_format/atomics.h"

#include <array>

#include "base/search.h"
#include "capture_format/machine_instruction.h"

namespace culprit {
namespace {

// ATOM, ATOMS and ATOMG; the same as compare-and-swap; RED; and those on floats, from Hopper on.
constexpr std::array<uint64_t, 3> returning{0x18a, 0x18c, 0x1a8};
constexpr std::array<uint64_t, 3> comparing{0x18b, 0x18d, 0x1a9};
constexpr uint64_t reduction = 0x18e;
constexpr std::array<uint64_t, 3> on_floats{0x1a2, 0x1a3, 0x1a6};

uint64_t operation_of(MachineInstruction atomic) {
  return atomic.high >> 23 & (atomic.opcode() == reduction ? 0x7 : 0xf);
}

bool is_on_integers(MachineInstruction instruction) {
  return contains(returning, instruction.opcode()) || instruction.opcode() == reduction;
}

}  // namespace

AtomicTraits traits_of_atomic(Bytes instructions, uint64_t offset, uint32_t compute_capability) {
  // MIN, MAX, AND and OR.
  constexpr std::array<uint64_t, 4> converging{1, 2, 5, 6};
  constexpr uint64_t block_scope = 0x5;
  const MachineInstruction atomic = instruction_at(instructions, offset / sizeof(MachineInstruction));
  return {contains(comparing, atomic.opcode()) ||
              (is_on_integers(atomic) && contains(converging, operation_of(atomic))),
          compute_capability >= 80 && (atomic.high >> 13 & 0xf) == block_scope};
}

bool shows_order_of_atomics(Bytes instructions) {
  constexpr uint64_t exchange = 8;
  constexpr uint64_t no_register = 0xff;
  // F32, F16x2 and F64, which before Hopper share the opcodes of integers.
  constexpr std::array<uint64_t, 3> float_types{3, 4, 6};
  return any_instruction(instructions, [&](MachineInstruction instruction) {
    const uint64_t opcode = instruction.opcode();
    if (contains(comparing, opcode) || contains(on_floats, opcode)) return true;
    if (!is_on_integers(instruction)) return false;
    return contains(float_types, instruction.high >> 9 & 7) || operation_of(instruction) == exchange ||
           (opcode != reduction && (instruction.low >> 16 & 0xff) != no_register);
  });
}

bool awaits_async_copies_by_barrier(Bytes instructions) {
  constexpr uint64_t arrives = 0x1b0;
  return any_instruction(instructions,
                         [&](MachineInstruction instruction) { return instruction.opcode() == arrives; });
}

}  // namespace culprit
