#pragma once

#include "faults/rule_file.h"

namespace culprit {

// Reads the JSON of NVIDIA's fault injector (spark-rapids-jni). Throws BadInput, naming the key at fault.
RuleSet parse_injector_file(std::string_view json);

}  // namespace culprit
