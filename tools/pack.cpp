#include "base/error.h"
#include "base/units.h"
#include "capture_format/file/compact.h"
#include "diagnose/explain.h"
#include "tools/commands.h"
#include "tools/output.h"
#include "tools/share/inventory.h"
#include "tools/share/packing.h"
#include "tools/share/scratch.h"

namespace culprit {
namespace {

struct PackOptions : ShareOptions {
  bool no_data = false;
};

int pack_command(const PackOptions& options) {
  constexpr std::string_view name = "pack.culprit";
  JsonOutput::require_writable(options.json);
  if (is_being_written(options.trace))
    throw BadInput(std::format("{} is still being written", options.trace.string()));
  const std::filesystem::path path =
      options.output.empty() ? options.trace.filename().replace_extension(".pack.culprit") : options.output;
  const Scratch scratch(path);
  const Model model(scratch.read(options.trace), options.gpu);
  Symbolizer symbols(model.trace(), options.symbols);
  PackContents contents = contents_for(model, symbols, options.budget_seconds, options.timeout_seconds);
  contents.with_data = !options.no_data;
  write_pack(model, symbols, std::move(contents), scratch.create(name));
  scratch.deliver(name);

  // The sender sees just what the receiver will.
  const Trace pack = read_trace(path);
  Ledger ledger = explain(pack);
  add_saved(pack, ledger);
  ledger.notes.push_back(
      in_words(std::format("wrote {}, {}", path.string(), format_size(pack.file.bytes().size()))));
  Output(pack, options).deliver(ledger);
  return exit_clean;
}

}  // namespace

void add_pack(CommandLine& line) {
  auto [flags, options] =
      line.add("pack", "Make one file to send, with symbols, footprints and findings inside", pack_command);
  flags.example("app.culprit --no-data -o to-send.culprit");
  add_share_flags(flags, options, "FILE", "The new trace (default: NAME.pack.culprit)");
  flags.toggle("--no-data", "Leave out buffer contents, GPU code, and arguments that are not pointers",
               options.no_data);
}

}  // namespace culprit
