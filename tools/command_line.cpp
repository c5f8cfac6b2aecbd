#include "tools/command_line.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "base/error.h"
#include "base/search.h"
#include "base/spelling.h"
#include "base/units.h"
#include "report/earlier_report.h"
#include "tools/exit_code.h"
#include "tools/result_file.h"

namespace culprit {
namespace {

void store_value(const char* name, const Flags::Store& store, const std::string& text) {
  // CLI11 gives a flag the next word, whatever that is.
  if (name[0] == '-' && text.starts_with("--"))
    throw CLI::ValidationError(name, std::format("it needs a value, and is followed by {}", text));
  try {
    store(text);
  } catch (const BadInput& problem) {
    throw CLI::ValidationError(name, problem.what());
  }
}

// A result must replace neither an input nor another result.
void require_separate_results(const CLI::App& sub) {
  for (const char* flag : {"--json", "--html", "--junit", "--perfetto"}) {
    const CLI::Option* result = sub.get_option_no_throw(flag);
    if (result == nullptr || result->empty()) continue;
    const std::string& path = result->results().front();
    if (path.empty() || path == "-") continue;
    for (const CLI::Option* other : sub.get_options()) {
      const bool is_report = other->get_type_name() == "REPORT";
      const bool names_files =
          is_report || other->get_type_name() == "FILE" || other->get_name() == "COMMAND";
      const auto collides = [&](const std::string& word) {
        return are_one_file(path, is_report ? report_at(word) : std::filesystem::path(word));
      };
      if (other != result && names_files && std::ranges::any_of(other->results(), collides))
        throw BadInput(std::format("{}: cannot write {}: {} names it too", flag, path, other->get_name()));
    }
  }
}

void require_known_command(const CLI::App& app, std::string_view word) {
  std::vector<std::string_view> names;
  for (const CLI::App* sub : app.get_subcommands({})) names.emplace_back(sub->get_name());
  index_of(word, names, "a command");
}

// Nothing unless a flag is unknown to the subcommand, and close to one of its own.
std::optional<std::string> misspelt_flag(const CLI::App& sub, std::span<const std::string> words) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : sub.get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
  }
  for (const std::string& word : words) {
    const std::string flag = word.substr(0, word.find('='));
    if (flag == "--") break;
    if (!flag.starts_with("--") || contains(flags, flag)) continue;
    const std::vector<std::string_view> valid(flags.begin(), flags.end());
    if (const auto meant = misspelt(flag, valid))
      return std::format("{} is not a flag of {}; did you mean {}?", flag, sub.get_name(), *meant);
  }
  return std::nullopt;
}

// `help` and `help COMMAND` are spelt as other tools have them.
std::vector<std::string> with_help_as_flag(std::vector<std::string> words) {
  if (words.empty() || lowercase(words.front()) != "help") return words;
  words.erase(words.begin());
  words.insert(words.begin() + (words.empty() ? 0 : 1), "--help");
  return words;
}

}  // namespace

Flag& Flag::required() {
  option_->required();
  return *this;
}

Flag& Flag::excludes(const char* other) {
  option_->excludes(other);
  return *this;
}

Flag& Flag::needs(const char* other) {
  option_->needs(other);
  return *this;
}

Flag& Flag::hidden() {
  option_->group("");
  return *this;
}

Flag& Flag::one_of(std::span<const std::string_view> words) {
  option_->transform(CLI::IsMember(std::vector<std::string>(words.begin(), words.end()), CLI::ignore_case));
  return *this;
}

Flag& Flag::split_at_commas() {
  option_->delimiter(',');
  return *this;
}

Flag& Flag::joined() {
  option_->multi_option_policy(CLI::MultiOptionPolicy::Join);
  return *this;
}

Flag& Flag::or_from_variable(const char* variable) {
  option_->envname(variable);
  return *this;
}

// CLI11 alone would wrap -1 round, and read 010 as octal.
uint64_t require_count(const std::string& text, uint64_t least, uint64_t most) {
  const auto number = parse_count(text.starts_with('#') ? text.substr(1) : text);
  if (!number) throw BadInput(std::format("'{}' is not a whole number", text));
  if (*number < least) throw BadInput(std::format("{} is under {}", *number, least));
  if (*number > most) throw BadInput(std::format("{} is over {}", *number, most));
  return *number;
}

std::string with_unit(const std::string& time) {
  const bool has_unit = !time.empty() && std::isalpha(static_cast<unsigned char>(time.back())) != 0;
  return !has_unit && parse_duration(time + "s") ? time + "s" : time;
}

double require_seconds(const std::string& text) {
  const auto time = parse_duration(with_unit(text));
  if (!time || *time < std::chrono::milliseconds(1) || *time > std::chrono::days(100))
    throw BadInput(std::format("'{}' is not a time between 1ms and 100 days, such as 90, 30s or 5m", text));
  return std::chrono::duration<double>(*time).count();
}

Flag Flags::value(const char* name, const char* value_name, const std::string& help, const Store& store) {
  const auto take = [name, store](const std::string& text) { store_value(name, store, text); };
  return Flag(subcommand_->add_option_function<std::string>(name, take, help)->type_name(value_name));
}

Flag Flags::repeated(const char* name, const char* value_name, const char* help, const Store& store) {
  const auto take = [name, store](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) store_value(name, store, text);
  };
  CLI::Option* option = subcommand_->add_option_function<std::vector<std::string>>(name, take, help);
  // A flag takes one word each time, so that it cannot swallow the trace's name.
  return Flag(option->type_name(value_name)->allow_extra_args(option->get_positional()));
}

Flag Flags::toggle(const char* name, const char* help, const Store& store) {
  return Flag(subcommand_->add_flag(name, std::string(help))->each(store));
}

Flag Flags::toggle(const char* name, const char* help, bool& target) {
  return Flag(subcommand_->add_flag(name, target, help));
}

void Flags::command(std::vector<std::string>& words) {
  subcommand_->add_option("COMMAND", words, "The program and its arguments, after --")
      ->required()
      ->type_name("");
  subcommand_->positionals_at_end();
}

void Flags::footer(std::string_view text) {
  const std::string before = subcommand_->get_footer();
  subcommand_->footer(std::format("{}{}{}", before, before.empty() ? "" : "\n", text));
}

void Flags::example(std::string_view arguments) {
  footer(std::format("Example: culprit {}{}{}", subcommand_->get_name(), arguments.empty() ? "" : " ",
                     arguments));
}

Flag Flags::operator[](const char* name) { return Flag(subcommand_->get_option(name)); }

CommandLine::CommandLine(std::vector<std::string> words)
    : words_(with_help_as_flag(std::move(words))),
      app_(std::make_unique<CLI::App>(
          "Record a CUDA program once, then make its intermittent failure happen on demand.", "culprit")) {
  app_->set_version_flag("--version", "culprit " CULPRIT_VERSION);
  app_->footer("Exit codes: 0 nothing found, 1 found or reproduced, 2 bad usage or input, 3 cannot tell.");
  app_->require_subcommand(0, 1);
  app_->ignore_case();
}

CommandLine::~CommandLine() = default;

bool CommandLine::names_a_program() const { return contains(words_, "--"); }

Flags CommandLine::add_subcommand(const char* name, const char* help, const std::function<int()>& command) {
  CLI::App& subcommand = *app_->add_subcommand(name, help);
  subcommand.callback([this, command] { chosen_ = command; });
  subcommand.add_flag("--timings", wants_timings_, "At the end, print the time and replays of each phase");
  return Flags(subcommand);
}

int CommandLine::run() {
  if (!words_.empty() && !words_.front().starts_with('-')) require_known_command(*app_, words_.front());
  try {
    app_->parse(std::vector(words_.rbegin(), words_.rend()));
  } catch (const CLI::Success& request) {
    return app_->exit(request);
  } catch (const CLI::ParseError& problem) {
    for (const CLI::App* sub : app_->get_subcommands()) {
      if (const auto slip = misspelt_flag(*sub, words_)) throw BadInput(*slip);
    }
    throw BadInput(std::format("{} (see --help)", problem.what()));
  }
  if (!chosen_) {
    std::cerr << app_->help();
    return exit_bad_input;
  }
  require_separate_results(*app_->get_subcommands().front());
  return chosen_();
}

}  // namespace culprit
