#pragma once

#include "capture_format/definitions.h"

namespace culprit {

// "ECC errors: 0 corrected, 0 uncorrected; retired pages: 0; Xid 31 (a bad address, usually the program's)".
std::string describe(const Health& health);

// Whether NVML saw anything that a program cannot cause.
bool points_at_hardware(const Health& health);

}  // namespace culprit
