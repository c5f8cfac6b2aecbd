#pragma once

#include "base/json_fields.h"
#include "verdict/instruction.h"

// The one form in which a worker sends instructions, a report shows them and a pack keeps them.

namespace culprit {

json_fields::Json instructions_json(std::span<const Instruction> instructions);
// Throws BadInput, or the JSON library's exception.
std::vector<Instruction> read_instructions(const json_fields::Json& list);

}  // namespace culprit
