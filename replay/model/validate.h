#pragma once

#include "replay/model/model.h"

namespace culprit {

// Throws BadInput, naming the key at fault, unless the plan is for this trace and can be carried out on it.
void validate(const Model& model, const Plan& plan);

}  // namespace culprit
