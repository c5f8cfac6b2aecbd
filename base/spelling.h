#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace culprit {

std::string_view nearest(std::string_view wrong, std::span<const std::string_view> valid);

// The nearest valid word, if a slip of the hand could explain the difference.
std::optional<std::string_view> misspelt(std::string_view wrong, std::span<const std::string_view> valid);

// "did you mean 'kernel'?" if a valid word is close, else the list of them.
std::string suggest(std::string_view wrong, std::span<const std::string_view> valid);

// The place of a word among the valid ones, whatever its case, and with - and _ alike.
// Throws BadInput: "'kernal' is not a key; did you mean 'kernel'?".
size_t index_of(std::string_view word, std::span<const std::string_view> valid, std::string_view what);

}  // namespace culprit
