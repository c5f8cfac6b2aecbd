#pragma once

#include <nlohmann/json_fwd.hpp>

#include "diagnose/report.h"
#include "diagnose/symbols.h"
#include "tools/commands.h"

namespace culprit {

// Where a command's result goes: text to standard output, and JSON where --json says.
class Output {
 public:
  // Throws BadInput at once if the options cannot be met, so that no long search is wasted.
  Output(const Trace& trace, const TraceOptions& options);

  // Gives the exit code.
  int deliver(const Report& report);

  bool wants_text() const { return json_path_ != "-"; }
  bool wants_json() const { return !json_path_.empty(); }
  void write_json(const nlohmann::ordered_json& json) const;
  Symbolizer& symbols() { return symbols_; }

 private:
  const Trace& trace_;
  Symbolizer symbols_;
  std::filesystem::path json_path_;
};

}  // namespace culprit
