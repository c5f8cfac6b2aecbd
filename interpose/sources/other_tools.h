#pragma once

#include <string>

namespace culprit {

// For a process in which CUPTI has refused a second subscriber: which tool has it, and what to do about that.
std::string who_holds_cupti();

}  // namespace culprit
