#pragma once

#include <functional>

#include "replay/engine/sanitizer_run.h"
#include "replay/model/model.h"
#include "verdict/ledger.h"

namespace culprit {

// What every search works with.
struct Bench {
  const Model& model;
  Runner& runner;
  // Takes a few words on what is being done now.
  std::function<void(std::string_view)> progress = [](std::string_view) {};
  // Runs a plan under compute-sanitizer with these options. Nothing if it is not installed.
  std::function<std::optional<SanitizerRun>(const Plan&, const std::vector<std::string>&)> sanitize =
      [](const Plan&, const std::vector<std::string>&) { return std::nullopt; };
};

}  // namespace culprit
