#include "live/test_runners.h"

#include <array>
#include <csignal>
#include <cstdlib>
#include <format>
#include <system_error>

#include "base/log.h"
#include "base/search.h"
#include "interpose/test_runners/variables.h"
#include "live/subprocess.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;

// Only the flags that say where the tests are. Others, such as -S and -D, would make it run something.
std::vector<std::string> listing_command(const std::vector<std::string>& command) {
  constexpr auto places = std::to_array<std::string_view>({"--test-dir", "--preset", "-C", "--build-config"});
  std::vector<std::string> listing{command.front(), "--show-only=json-v1"};
  for (size_t index = 1; index < command.size(); ++index) {
    const std::string& word = command[index];
    const bool is_place = contains(places, word.substr(0, word.find('='))) || word.starts_with("-C");
    if (is_place || contains(places, command[index - 1])) listing.push_back(word);
  }
  return listing;
}

}  // namespace

TestRunners::TestRunners(const std::vector<std::string>& command) {
  if (const char* outer = std::getenv(pytest_variable)) variables_[outer_test_variable] = outer;
  if (fs::path(command.front()).filename() != "ctest") return;
  try {
    list_ctests(command);
  } catch (const std::system_error& problem) {
    say(std::format("ctest's tests will have no names: {}", problem.what()));
  }
}

void TestRunners::list_ctests(const std::vector<std::string>& command) {
  const fs::path list = fs::absolute(folder_.emplace(fs::temp_directory_path() / "ctest") / "tests.json");
  const ExitStatus status = run_command(listing_command(command), {}, {},
                                        {.input = "/dev/null", .output = list, .errors = "/dev/null"});
  // Ctrl-C must end culprit too.
  if (status.signal == SIGINT || status.signal == SIGTERM) exit_like(status);
  if (status.code == 0) {
    variables_[ctest_list_variable] = list;
  } else {
    say(std::format("ctest's tests will have no names: `ctest --show-only=json-v1` {}", status.text()));
  }
}

}  // namespace culprit
