#pragma once

#include <stdexcept>

namespace culprit {

// A trace, plan, rule or flag that cannot be used. The message is one line for the user.
struct BadInput : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The input is sound, but this machine or this trace cannot give an answer.
struct CannotTell : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace culprit
