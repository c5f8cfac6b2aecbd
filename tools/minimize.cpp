#include "base/units.h"
#include "tools/commands.h"
#include "tools/output.h"
#include "tools/share/inventory.h"
#include "tools/share/minimizer.h"

namespace culprit {
namespace {

int minimize_command(const ShareOptions& options) {
  constexpr std::string_view name = "small.culprit";
  JsonOutput::require_writable(options.json);
  const Scratch scratch(options.output);
  const Model model(scratch.read(options.trace), options.gpu);
  const Ledger search = minimize(model, options, scratch, name);
  if (!search.has_findings()) {
    const Trace original = read_trace(options.trace);
    return Output(original, options).deliver(search);
  }
  scratch.deliver(name);

  const Trace small = read_trace(options.output);
  Ledger ledger{.operations = small.operations.size()};
  add_saved(small, ledger);
  ledger.notes.push_back(in_words(std::format(
      "wrote {}: {} of {}, in {}", options.output.string(), small.operations.size(),
      counted(search.operations, "operation", "operations"), format_size(small.file.bytes().size()))));
  return Output(small, options).deliver(ledger);
}

}  // namespace

void add_minimize(CommandLine& line) {
  auto [flags, options] = line.add(
      "minimize", "Cut a trace down to the few operations and bytes that a finding needs", minimize_command);
  flags.example("app.culprit -o small.culprit");
  add_share_flags(flags, options, "SMALL", "The new trace").required();
  add_finding_flag(flags, options);
}

}  // namespace culprit
