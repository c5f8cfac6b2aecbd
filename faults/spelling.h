#pragma once

#include <span>
#include <string>
#include <string_view>

namespace culprit {

std::string_view nearest(std::string_view wrong, std::span<const std::string_view> valid);

// "did you mean 'kernel'?" if a valid word is close, else the list of them.
std::string suggest(std::string_view wrong, std::span<const std::string_view> valid);

}  // namespace culprit
