#pragma once

#include <gtest/gtest.h>

#include "base/error.h"
#include "base/strong.h"

namespace culprit {

template <class Tag, class Integer>
void PrintTo(Strong<Tag, Integer> id, std::ostream* out) {
  *out << id.value;
}

namespace testing {

inline ::testing::AssertionResult has(std::string_view text, std::string_view part) {
  if (text.find(part) != std::string_view::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << '"' << text << "\" lacks \"" << part << '"';
}

// The message of the BadInput that the action throws.
std::string rejection(const auto& action) {
  try {
    action();
  } catch (const BadInput& problem) {
    return problem.what();
  }
  return "(it was accepted)";
}

}  // namespace testing
}  // namespace culprit
