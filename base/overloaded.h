#pragma once

#include <concepts>

namespace culprit {

// Joins lambdas into one visitor for std::visit.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

// For a case that serves several alternatives. Unlike plain `auto`, it takes none that is added later, so the
// compiler points at every visitor that must decide about the new one.
template <class Type, class... Listed>
concept OneOf = (std::same_as<Type, Listed> || ...);

}  // namespace culprit
