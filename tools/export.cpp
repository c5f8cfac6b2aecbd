#include <fstream>

#include "base/error.h"
#include "diagnose/explain.h"
#include "replay/analysis/analysis.h"
#include "replay/model/footprint_file.h"
#include "replay/model/validate.h"
#include "replay/reduce/export_program.h"
#include "report/text_report.h"
#include "tools/commands.h"
#include "tools/output.h"
#include "tools/share/inventory.h"
#include "tools/share/minimizer.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

int write_program(const Model& model, const ShareOptions& options, const Scratch& scratch) {
  const Trace& trace = model.trace();
  const SavedFindings saved = SavedFindings::in(trace).value_or(SavedFindings{});
  auto [finding, plan] = saved.at(1);
  const auto footprints = load_footprints(model);
  const std::vector<Taint> taints = footprints ? analyze(model, *footprints).readbacks : std::vector<Taint>{};
  if (plan) validate(model, *plan);
  finding.command.clear();
  Output output(trace, options);
  const auto place_of = [&](const Operation& operation) {
    const SourceFrame* caller = output.symbols().caller(operation);
    return caller != nullptr ? caller->text() : "";
  };
  const fs::path folder = scratch / "program";
  fs::create_directory(folder);
  fs::permissions(folder, fs::perms::owner_all);
  for (const auto& [name, text] : export_program(model, taints, finding, plan.value_or(model.plain_plan()),
                                                 finding_text(trace, output.symbols(), finding), place_of)) {
    if (!(std::ofstream(folder / name, std::ios::binary) << text << std::flush))
      throw CannotTell("the program could not be written; the disk may be full");
  }
  scratch.deliver("program");

  finding.command =
      std::format("cd {} && {} && ./repro", shell_word(options.output.string()), export_build_command);
  Ledger ledger{.operations = trace.operations.size()};
  ledger.add(finding);
  std::ranges::transform(saved.doubts, std::back_inserter(ledger.doubts), in_words);
  std::ranges::transform(inventory(trace), std::back_inserter(ledger.notes), in_words);
  output.deliver(ledger);
  return exit_clean;
}

int export_command(const ShareOptions& options) {
  constexpr std::string_view name = "small.culprit";
  JsonOutput::require_writable(options.json);
  const Scratch scratch(options.output);
  const Model model(scratch.read(options.trace), options.gpu);
  if (model.trace().attachment(attached_no_data))
    throw CannotTell("the trace was packed with --no-data, so it has no code to export");
  if (model.trace().attachment(attached_minimal) && options.finding == 1)
    return write_program(model, options, scratch);

  const Ledger search = minimize(model, options, scratch, name);
  if (!search.has_findings())
    throw CannotTell(search.doubts.empty() ? search.detail : search.doubts.front().detail);
  return write_program(Model(read_trace(scratch / name)), options, scratch);
}

}  // namespace

void add_export(CommandLine& line) {
  auto [flags, options] =
      line.add("export", "Write a C++ program that fails as a finding does, with no culprit", export_command);
  flags.example("app.culprit -o repro");
  add_share_flags(flags, options, "DIR", "The new folder").required();
  add_finding_flag(flags, options);
}

}  // namespace culprit
