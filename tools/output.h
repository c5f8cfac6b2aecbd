#pragma once

#include <nlohmann/json_fwd.hpp>

#include "diagnose/symbols.h"
#include "tools/options.h"
#include "tools/result_file.h"
#include "verdict/judge.h"

namespace culprit {

ExitCode exit_code_for(Verdict verdict);

// Where --json says that JSON goes. With "-" it takes standard output, and the text is left out.
class JsonOutput {
 public:
  // Throws BadInput, as ResultFile does.
  explicit JsonOutput(const std::filesystem::path& path);
  static void require_writable(const std::filesystem::path& path) { const JsonOutput checked(path); }

  bool wants_text() const { return wants_text_; }
  bool wants_json() const { return !wants_text_ || file_; }
  void write_json(const nlohmann::ordered_json& json) const;
  // For JSON that is too large to hold.
  void write_text(const std::function<void(std::ostream&)>& write) const;

 private:
  bool wants_text_;
  ResultFile file_;
};

struct Standing;

// The result of a command on one trace.
class Output : public JsonOutput {
 public:
  Output(const Trace& trace, const TraceOptions& options)
      : JsonOutput(options.json),
        html_("--html", options.html),
        trace_(trace),
        symbols_(trace, options.symbols) {}
  Output(const Trace& trace, const std::vector<std::filesystem::path>& symbols, const JsonOutput& json)
      : JsonOutput(json), html_("--html", {}), trace_(trace), symbols_(trace, symbols) {}

  // Gives the exit code. Where the process stands, if that is given, comes first.
  int deliver(const Ledger& ledger, const Standing* standing = nullptr);
  Symbolizer& symbols() { return symbols_; }

 private:
  ResultFile html_;
  const Trace& trace_;
  Symbolizer symbols_;
};

}  // namespace culprit
