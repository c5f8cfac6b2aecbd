// The command line. Each subcommand's work is in the file of its name.

#include <CLI/CLI.hpp>
#include <iostream>

#include "base/error.h"
#include "base/printable.h"
#include "base/search.h"
#include "base/spelling.h"
#include "base/units.h"
#include "interpose/settings.h"
#include "report/verification.h"
#include "tools/commands.h"
#include "tools/result_file.h"

namespace culprit {
namespace {

// CLI11 alone would wrap -1 round, and read 010 as octal.
CLI::Validator whole_number(uint64_t least = 0, uint64_t most = UINT64_MAX) {
  return {[=](std::string& text) {
            const auto number = parse_count(text.starts_with('#') ? text.substr(1) : text);
            if (!number) return std::format("'{}' is not a whole number", text);
            if (*number < least) return std::format("{} is under {}", *number, least);
            if (*number > most) return std::format("{} is over {}", *number, most);
            text = std::to_string(*number);
            return std::string();
          },
          ""};
}

CLI::Validator seconds() {
  return {[](const std::string& text) {
            const auto time = parse_duration(text + "s");
            const bool usable = time && *time >= std::chrono::milliseconds(1) &&
                                *time <= std::chrono::days(100) &&
                                std::isdigit(static_cast<unsigned char>(text.back())) != 0;
            return usable ? std::string()
                          : std::format("'{}' is not a number of seconds between 0.001 and 100 days", text);
          },
          ""};
}

// `parse` throws BadInput.
CLI::Option* add_parsed(CLI::App& sub, const char* flag, auto& value, auto parse, const char* help) {
  const auto store = [flag, &value, parse](const std::string& text) {
    try {
      value = parse(text);
    } catch (const BadInput& problem) {
      throw BadInput(std::format("{}: {}", flag, problem.what()));
    }
  };
  return sub.add_option_function<std::string>(flag, store, help);
}

void add_output_options(CLI::App& sub, auto& options) {
  sub.add_option("--symbols", options.symbols, "A folder of binaries or debug files, matched by build id")
      ->type_name("DIR")
      ->allow_extra_args(false);
  sub.add_option("--json", options.json, "Also write the result as JSON; - is standard output")
      ->type_name("FILE");
}

void add_html(CLI::App& sub, std::filesystem::path& file) {
  sub.add_option("--html", file, "Also write the report as one page that works offline")->type_name("FILE");
}

// Leaves out the settings whose variables are `except`.
void add_command_to_record(CLI::App& sub, RecordOptions& options,
                           std::initializer_list<std::string_view> except) {
  for (const Setting& setting : setting_table()) {
    if (contains(except, setting.variable)) continue;
    const auto store = [&options, &setting](const std::string& value) {
      options.settings[setting.variable] = value;
    };
    CLI::Option* option = setting.value_name == nullptr
                              ? sub.add_flag(setting.flag, setting.help)->each(store)
                              : sub.add_option_function<std::string>(setting.flag, store, setting.help)
                                    ->type_name(setting.value_name);
    option->envname(setting.variable);
    if (setting.variable == std::string_view(inject_variable))
      option->multi_option_policy(CLI::MultiOptionPolicy::Join);
  }
  sub.add_option("COMMAND", options.command, "The program and its arguments, after --")
      ->required()
      ->type_name("");
  sub.positionals_at_end();
}

void add_timeout(CLI::App& sub, std::optional<double>& limit, const char* help) {
  sub.add_option("--timeout", limit, help)->type_name("SECONDS")->check(seconds());
}

CLI::Option* add_count(CLI::App& sub, const char* flag, auto& value, const char* value_name, const char* help,
                       uint64_t least = 0) {
  return sub.add_option(flag, value, help)->type_name(value_name)->transform(whole_number(least));
}

void add_budget(CLI::App& sub, double& budget) {
  sub.add_option("--budget", budget, "Stop searching after this long (default: 600)")
      ->type_name("SECONDS")
      ->check(seconds());
}

void add_finding(CLI::App& sub, uint64_t& number) {
  add_count(sub, "--finding", number, "N", "Which finding, as check lists them (default: 1)", 1);
}

void add_live_options(CLI::App& sub, LiveOptions& options, const char* timeout_help) {
  sub.add_option(
         "-o,--output", options.folder,
         std::format("A new or empty folder for what it keeps (default: culprit-{}-N)", sub.get_name()))
      ->type_name("DIR");
  sub.add_option("--check", options.check,
                 "A shell line that fails if a live run went wrong; it reads the run's output")
      ->type_name("COMMAND");
  add_timeout(sub, options.record.timeout_seconds, timeout_help);
  add_output_options(sub, options);
  add_command_to_record(sub, options.record, {output_variable, seed_variable, shake_variable});
}

constexpr const char* live_timeout_help =
    "Limit for one run (default: 30 s plus ten times the first run's length)";

// A result must replace neither an input nor another result.
void require_separate_results(const CLI::App& sub) {
  for (const char* flag : {"--json", "--html", "--perfetto"}) {
    const CLI::Option* result = sub.get_option_no_throw(flag);
    if (result == nullptr || result->empty()) continue;
    const std::string& path = result->results().front();
    if (path.empty() || path == "-") continue;
    for (const CLI::Option* other : sub.get_options()) {
      const bool is_report = other->get_type_name() == "REPORT";
      const bool names_files =
          is_report || other->get_type_name() == "FILE" || other->get_name() == "COMMAND";
      const auto collides = [&](const std::string& word) {
        return are_one_file(path, is_report ? Verification::report_at(word) : std::filesystem::path(word));
      };
      if (other != result && names_files && std::ranges::any_of(other->results(), collides))
        throw BadInput(std::format("{}: cannot write {}: {} names it too", flag, path, other->get_name()));
    }
  }
}

// Adds a subcommand that runs `command` with options that live as long as the parser.
template <class Options>
std::pair<CLI::App&, Options&> add_command(CLI::App& app, const char* name, const char* help,
                                           int (*command)(const Options&), int& exit_code) {
  const auto options = std::make_shared<Options>();
  CLI::App& sub = *app.add_subcommand(name, help);
  sub.callback([&sub, options, command, &exit_code] {
    require_separate_results(sub);
    exit_code = command(*options);
  });
  if constexpr (std::is_base_of_v<TraceOptions, Options>) {
    sub.add_option("TRACE", options->trace, "A file that `culprit record` or the preload wrote")
        ->required()
        ->type_name("");
    add_output_options(sub, *options);
  }
  if constexpr (std::is_base_of_v<GpuOptions, Options>) {
    add_timeout(sub, options->timeout_seconds,
                "Limit for one replay (default: 60 s plus ten times the recording's length)");
  }
  return {sub, *options};
}

void add_record(CLI::App& app, int& exit_code) {
  const auto [sub, options] =
      add_command(app, "record", "Run a command once and record its CUDA calls", record_command, exit_code);
  sub.footer("It exits as the command did.");
  add_command_to_record(sub, options, {});
  add_timeout(sub, options.timeout_seconds,
              "End the command and all it started after this long, and exit with 124");
  sub.add_flag("--force", options.force, "Replace the trace if it exists");
}

void add_show(CLI::App& app, int& exit_code) {
  const auto [sub, options] = add_command(
      app, "show", "List, filter and export a trace's operations (no GPU)", show_command, exit_code);
  sub.add_option("--kind", options.kinds, "Only these kinds")
      ->type_name("KIND")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(CLI::IsMember(kind_names(), CLI::ignore_case));
  add_count(sub, "--stream", options.stream, "N", "Only this stream");
  add_count(sub, "--thread", options.thread, "N", "Only this thread");
  sub.add_option("--name", options.name, "Only kernels or calls whose name matches")->type_name("GLOB");
  add_count(sub, "--from", options.from, "ID", "The first operation");
  add_count(sub, "--to", options.to, "ID", "The last operation");
  sub.add_flag("--stacks", options.stacks, "Print each operation's stack");
  sub.add_option("--perfetto", options.perfetto, "Write a timeline for Perfetto, in place of the list")
      ->type_name("FILE");
}

void add_replay(CLI::App& app, int& exit_code) {
  const auto [sub, options] =
      add_command(app, "replay", "Run a trace again and compare its readbacks", replay_command, exit_code);
  auto* sync = sub.add_flag("--sync", options.sync, "One operation at a time, in the order of issue");
  auto* order =
      add_count(sub, "--order", options.order, "SEED", "One at a time, in a legal order drawn from the seed")
          ->excludes(sync);
  auto* plan =
      sub.add_option("--plan", options.plan, "Run a saved plan")->type_name("FILE")->excludes(sync, order);
  add_count(sub, "--finding", options.finding, "N",
            "Run the plan of this finding inside a packed or minimized trace", 1)
      ->excludes(sync, order, plan);
  sub.add_option("--inject", options.inject, "Add a fault, as in on=launch,kernel=gather*,do=delay:5ms")
      ->type_name("RULE")
      ->allow_extra_args(false);
  add_parsed(sub, "--memory-cap", options.memory_cap, require_size,
             "Refuse allocations beyond this much device memory")
      ->type_name("SIZE");
  add_count(sub, "--seed", options.seed, "S", "Draws the calls that percent= picks, and the bits to flip")
      ->excludes(order);
  sub.add_option("--fill", options.fill, "What unwritten memory holds (default: 0)")
      ->type_name("BYTE")
      ->transform(whole_number(0, UINT8_MAX));
  sub.add_option("--sanitizer", options.sanitizer, "Run the replay under this tool of compute-sanitizer")
      ->type_name("TOOL")
      ->transform(CLI::IsMember({"memcheck", "racecheck", "initcheck", "synccheck"}, CLI::ignore_case));
}

void add_fuzz(CLI::App& app, int& exit_code) {
  const auto [sub, options] = add_command(
      app, "fuzz", "Replay a trace in many legal orders, and shrink one that fails", fuzz_command, exit_code);
  add_count(sub, "--runs", options.runs, "N", "How many orders to try (default: 100)", 1);
  add_count(sub, "--seed", options.seed, "S", "The first order's seed (default: 0)");
  sub.footer(
      "With -- COMMAND in place of TRACE, it delays the work of the live program; see `culprit fuzz --help "
      "--`.");
}

void add_live_fuzz(CLI::App& app, int& exit_code) {
  const auto [sub, options] = add_command(
      app, "fuzz", "Run a command under seeded delays, against a control, and narrow those that fail",
      live_fuzz_command, exit_code);
  add_count(sub, "--runs", options.runs, "N", "How many seeds to try (default: 20)", 1);
  add_count(sub, "--seed", options.seed, "S", "The first seed (default: 0)");
  add_live_options(sub, options, live_timeout_help);
}

void add_sweep(CLI::App& app, int& exit_code) {
  const auto [sub, options] =
      add_command(app, "sweep", "Fail each call site of a command in turn, and tabulate what it did",
                  sweep_command, exit_code);
  sub.add_option("--on", options.on, "alloc, host-alloc, free, copy, memset, launch or sync")
      ->type_name("KIND")
      ->required();
  sub.add_option("--do", options.action,
                 "The fault (default: oom for allocations, error:701 for launches, else error:1)")
      ->type_name("FAULT");
  add_count(sub, "--runs", options.runs, "N", "How many sites to fail (default: all)", 1);
  add_count(sub, "--seed", options.seed, "S", "The number of the first (default: 0)");
  add_live_options(sub, options, live_timeout_help);
}

void add_explain(CLI::App& app, int& exit_code) {
  const auto [sub, options] = add_command(
      app, "explain", "Say what failed and which operation is to blame, in one trace or many (no GPU)",
      explain_command, exit_code);
  sub.add_option("MORE", options.more, "Other traces; any of them may be a folder of traces")->type_name("");
  add_html(sub, options.html);
}

void add_doctor(CLI::App& app, int& exit_code) {
  const auto [sub, options] = add_command(
      app, "doctor", "Try a recording here, and say how to mend what fails", doctor_command, exit_code);
  sub.add_flag("--as-test-program", options.as_test_program)->group("");
}

void add_search_limits(CLI::App& sub, SearchLimits& limits) {
  add_budget(sub, limits.budget_seconds);
  sub.add_option("--only", limits.only,
                 "Only suspects with a matching kernel, or function, file or file:line in a stack")
      ->type_name("GLOB");
  sub.add_option("--suppress", limits.suppress, "Do not count the findings that this file names")
      ->type_name("FILE")
      ->allow_extra_args(false);
}

void add_check(CLI::App& app, int& exit_code) {
  const auto [sub, options] =
      add_command(app, "check", "Measure what each kernel touches, find the bugs, and prove each by replay",
                  check_command, exit_code);
  add_search_limits(sub, options);
  add_html(sub, options.html);
}

CLI::Option* add_share_options(CLI::App& sub, ShareOptions& options, const char* output_name,
                               const char* output_help) {
  add_budget(sub, options.budget_seconds);
  return sub.add_option("-o,--output", options.output, output_help)->type_name(output_name);
}

void add_minimize(CLI::App& app, int& exit_code) {
  const auto [sub, options] =
      add_command(app, "minimize", "Cut a trace down to the few operations and bytes that a finding needs",
                  minimize_command, exit_code);
  add_share_options(sub, options, "SMALL", "The new trace")->required();
  add_finding(sub, options.finding);
}

void add_export(CLI::App& app, int& exit_code) {
  const auto [sub, options] =
      add_command(app, "export", "Write a C++ program that fails as a finding does, with no culprit",
                  export_command, exit_code);
  add_share_options(sub, options, "DIR", "The new folder")->required();
  add_finding(sub, options.finding);
}

void add_pack(CLI::App& app, int& exit_code) {
  const auto [sub, options] =
      add_command(app, "pack", "Make one file to send, with symbols, footprints and findings inside",
                  pack_command, exit_code);
  add_share_options(sub, options, "FILE", "The new trace (default: NAME.pack.culprit)");
  sub.add_flag("--no-data", options.no_data,
               "Leave out buffer contents, GPU code, and arguments that are not pointers");
}

void add_hunt(CLI::App& app, int& exit_code) {
  const auto [sub, options] = add_command(
      app, "hunt", "Record a command, check it and report: the one command to know", hunt_command, exit_code);
  add_search_limits(sub, options);
  add_html(sub, options.html);
  const auto time_or_seconds = [](const std::string& text) {
    const auto in_seconds = parse_duration(text + "s");
    return in_seconds && !parse_duration(text) ? *in_seconds : require_duration(text);
  };
  auto* run_for = add_parsed(sub, "--for", options.run_for, time_or_seconds,
                             "End the command and all it started after this long, as the first Ctrl-C does")
                      ->type_name("DURATION");
  add_count(sub, "--until-fail", options.until_fail, "N",
            "Run it up to this many times, and keep only the run that fails", 1)
      ->excludes(run_for);
  sub.add_option("--verify", options.verify,
                 "Say of each finding in an earlier report whether it is still there")
      ->type_name("REPORT")
      ->excludes("--suppress");
  add_count(sub, "--live", options.live_runs, "N", "Afterwards, also run it under this many seeds of delays",
            1)
      ->excludes(run_for);
  add_count(sub, "--seed", options.seed, "S", "The first seed for --live (default: 0)");
  add_live_options(sub, options, "Limit for one replay, or for one run of --live");
  for (const char* flag : {"--check", "--seed"}) sub.get_option(flag)->needs("--live");
}

int complain(std::string_view message, ExitCode code) {
  std::cerr << "culprit: " << printable(message) << '\n';
  return code;
}

constexpr const char* out_of_host_memory = "this needs more memory than the process may have";

// nlohmann::json allocates in its destructor, where no handler can catch the failure.
void report_memory_at_termination() {
  static const std::terminate_handler usual = std::set_terminate([] {
    try {
      if (std::current_exception()) throw;
    } catch (const std::bad_alloc&) {
      std::cerr << "culprit: " << out_of_host_memory << '\n';
      std::_Exit(exit_cannot_tell);
    } catch (...) {
      usual();
    }
    usual();
  });
}

void require_known_command(const CLI::App& app, std::string_view word) {
  std::vector<std::string_view> names;
  for (const CLI::App* sub : app.get_subcommands({})) names.emplace_back(sub->get_name());
  index_of(word, names, "a command");
}

int run(int argc, char** argv) {
  CLI::App app("Record a CUDA program once, then make its intermittent failure happen on demand.", "culprit");
  app.set_version_flag("--version", "culprit " CULPRIT_VERSION);
  app.footer("Exit codes: 0 nothing found, 1 found or reproduced, 2 bad usage or input, 3 cannot tell.");
  app.require_subcommand(0, 1);
  app.ignore_case();
  int exit_code = exit_clean;
  add_hunt(app, exit_code);
  add_record(app, exit_code);
  add_explain(app, exit_code);
  add_show(app, exit_code);
  add_replay(app, exit_code);
  const bool has_command = std::find(argv, argv + argc, std::string_view("--")) != argv + argc;
  (has_command ? add_live_fuzz : add_fuzz)(app, exit_code);
  add_check(app, exit_code);
  add_minimize(app, exit_code);
  add_pack(app, exit_code);
  add_export(app, exit_code);
  add_sweep(app, exit_code);
  add_doctor(app, exit_code);
  if (argc > 1 && argv[1][0] != '-') require_known_command(app, argv[1]);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& problem) {
    return complain(std::format("{} (see --help)", problem.what()), exit_bad_input);
  }
  if (!app.get_subcommands().empty()) return exit_code;
  std::cerr << app.help();
  return exit_bad_input;
}

}  // namespace
}  // namespace culprit

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only printing the error could throw
  culprit::report_memory_at_termination();
  try {
    const int exit_code = culprit::run(argc, argv);
    if (!std::cout.flush()) throw culprit::BadInput("cannot write to standard output");
    return exit_code;
  } catch (const culprit::BadInput& problem) {
    return culprit::complain(problem.what(), culprit::exit_bad_input);
  } catch (const std::bad_alloc&) {
    return culprit::complain(culprit::out_of_host_memory, culprit::exit_cannot_tell);
  } catch (const std::exception& problem) {
    return culprit::complain(problem.what(), culprit::exit_cannot_tell);
  }
}
