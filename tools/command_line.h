#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// CLI11 takes longer to compile than any subcommand does, so only command_line.cpp includes it.
namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

namespace culprit {

// One flag or positional argument. Other flags are named as they are typed, and must have been added before.
class Flag {
 public:
  explicit Flag(CLI::Option* option) : option_(option) {}

  Flag& required();
  Flag& excludes(const char* other);
  Flag& needs(const char* other);
  Flag& hidden();
  // In any letter case.
  Flag& one_of(std::span<const std::string_view> words);
  Flag& split_at_commas();
  // If it is repeated, its value is one line for each.
  Flag& joined();
  Flag& or_from_variable(const char* variable);

 private:
  CLI::Option* option_;
};

// A time with no unit is in seconds. Any other text comes back as it is.
std::string with_unit(const std::string& time);

// These throw BadInput. The first also takes an operation's number, as in "#12"; the second, a time with no
// unit.
uint64_t require_count(const std::string& text, uint64_t least, uint64_t most);
double require_seconds(const std::string& text);

// The flags of one subcommand. A name without dashes is a positional argument. `value_name` is for --help,
// and with FILE or REPORT it also keeps a result from replacing the file that is named.
class Flags {
 public:
  // May throw BadInput, whose message gets the flag's name in front.
  using Store = std::function<void(const std::string&)>;

  explicit Flags(CLI::App& subcommand) : subcommand_(&subcommand) {}

  Flag value(const char* name, const char* value_name, const std::string& help, const Store& store);
  Flag repeated(const char* name, const char* value_name, const char* help, const Store& store);
  Flag toggle(const char* name, const char* help, const Store& store);
  Flag toggle(const char* name, const char* help, bool& target);
  // All that is left of the line, flags included.
  void command(std::vector<std::string>& words);
  // Each adds a line to the end of --help.
  void footer(std::string_view text);
  void example(std::string_view arguments);

  Flag text(const char* name, const char* value_name, const std::string& help, auto& target) {
    return value(name, value_name, help, [&target](const std::string& text) { target = text; });
  }
  Flag texts(const char* name, const char* value_name, const char* help, auto& target) {
    return repeated(name, value_name, help,
                    [&target](const std::string& text) { target.emplace_back(text); });
  }
  Flag seconds(const char* name, const char* help, auto& target) {
    return value(name, "TIME", help, [&target](const std::string& text) { target = require_seconds(text); });
  }
  template <class Number = uint64_t>
  Flag count(const char* name, const char* value_name, const char* help, auto& target, uint64_t least = 0) {
    return value(name, value_name, help, [&target, least](const std::string& text) {
      target = static_cast<Number>(require_count(text, least, static_cast<Number>(UINT64_MAX)));
    });
  }

  Flag operator[](const char* name);

 private:
  CLI::App* subcommand_;
};

class CommandLine {
 public:
  explicit CommandLine(std::vector<std::string> words);
  CommandLine(const CommandLine&) = delete;
  ~CommandLine();

  // Adds a subcommand that runs `command` with options that live as long as this does.
  template <class Options>
  std::pair<Flags, Options&> add(const char* name, const char* help, int (*command)(const Options&)) {
    const auto options = std::make_shared<Options>();
    return {add_subcommand(name, help, [options, command] { return command(*options); }), *options};
  }

  // Whether there is a "--", which a program to run follows.
  bool names_a_program() const;

  // Runs the subcommand that the words name, and gives what it does. Throws BadInput for bad usage.
  int run();
  bool wants_timings() const { return wants_timings_; }

 private:
  Flags add_subcommand(const char* name, const char* help, const std::function<int()>& command);

  std::vector<std::string> words_;
  std::unique_ptr<CLI::App> app_;
  std::function<int()> chosen_;
  bool wants_timings_ = false;
};

}  // namespace culprit
