#pragma once

#include <nlohmann/json_fwd.hpp>

#include "diagnose/report.h"
#include "diagnose/symbols.h"
#include "tools/commands.h"

namespace culprit {

ExitCode exit_code_for(Verdict verdict);

// Where --json says that JSON goes. With "-" it takes standard output, and the text is left out.
class JsonOutput {
 public:
  // Throws BadInput at once if it cannot be written, so that no long search is wasted.
  explicit JsonOutput(std::filesystem::path path);

  bool wants_text() const { return path_ != "-"; }
  bool wants_json() const { return !path_.empty(); }
  void write_json(const nlohmann::ordered_json& json) const;

 private:
  std::filesystem::path path_;
};

// The result of a command on one trace.
class Output : public JsonOutput {
 public:
  Output(const Trace& trace, const TraceOptions& options)
      : JsonOutput(options.json), trace_(trace), symbols_(trace, options.symbols) {}

  // Gives the exit code.
  int deliver(const Report& report);
  Symbolizer& symbols() { return symbols_; }

 private:
  const Trace& trace_;
  Symbolizer symbols_;
};

}  // namespace culprit
