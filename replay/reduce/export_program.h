#pragma once

#include "replay/analysis/data_flow.h"
#include "verdict/finding.h"

namespace culprit {

// A program that fails as the finding's plan does, by the names of its files. The trace must be an excerpt.
// `taints` are those of its readbacks. `report` is shown in a comment, and `place_of` gives an operation's
// source line. Throws CannotTell.
std::map<std::string, std::string> export_program(
    const Model& model, std::span<const Taint> taints, const Finding& finding, const Plan& plan,
    std::string_view report, const std::function<std::string(const Operation&)>& place_of);

constexpr std::string_view export_build_command = "nvcc -std=c++17 repro.cu -lcuda -o repro";

}  // namespace culprit
