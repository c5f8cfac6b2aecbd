#pragma once

#include <array>
#include <string_view>

#include "base/spelling.h"

// An enum gets its names from a function beside it, which lists them in the enum's order:
//
//   constexpr auto names_of(Order) { return names("recorded", "sync", "seeded"); }

namespace culprit {

template <class... Words>
constexpr std::array<std::string_view, sizeof...(Words)> names(const Words&... words) {
  return {words...};
}

template <class Enum>
constexpr std::string_view name_of(Enum value) {
  return names_of(value).at(static_cast<size_t>(value));
}

// Reads a name as people type it. Throws BadInput, as index_of does; `what` is like "an order".
template <class Enum>
Enum enum_named(std::string_view word, std::string_view what) {
  return static_cast<Enum>(index_of(word, names_of(Enum{}), what));
}

template <class Enum>
constexpr auto all_values() {
  std::array<Enum, names_of(Enum{}).size()> values{};
  for (size_t index = 0; index < values.size(); ++index) values.at(index) = static_cast<Enum>(index);
  return values;
}

}  // namespace culprit
