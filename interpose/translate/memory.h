#pragma once

#include "interpose/translate/step.h"

namespace culprit {

// Makes the call a free. `kind` stands for an allocation that was not seen. Gives the allocation's size, or
// zero.
uint64_t freeing(Call& call, Address address, MemoryKind kind);

}  // namespace culprit
