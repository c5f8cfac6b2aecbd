#pragma once

#include <compare>
#include <format>
#include <functional>

namespace culprit {

// An integer that mixes with no other kind. Zero means "none".
template <class Tag, class Integer>
struct Strong {
  Integer value{};

  constexpr Strong() = default;
  constexpr explicit Strong(Integer raw) : value(raw) {}
  constexpr explicit operator bool() const { return value != 0; }
  friend constexpr auto operator<=>(Strong, Strong) = default;
};

}  // namespace culprit

template <class Tag, class Integer>
struct std::hash<culprit::Strong<Tag, Integer>> {
  size_t operator()(culprit::Strong<Tag, Integer> id) const noexcept { return static_cast<size_t>(id.value); }
};

template <class Tag, class Integer>
struct std::formatter<culprit::Strong<Tag, Integer>> : std::formatter<Integer> {
  template <class Context>
  auto format(culprit::Strong<Tag, Integer> id, Context& context) const {
    return std::formatter<Integer>::format(id.value, context);
  }
};
