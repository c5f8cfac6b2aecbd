#pragma once

#include "base/json_fields.h"
#include "verdict/conflict.h"

namespace culprit {

json_fields::Json conflict_json(const Conflict& conflict);
// Throws BadInput.
Conflict read_conflict(const json_fields::Json& object);

}  // namespace culprit
