// ctest does not tell a test its name. So the process that ctest started is compared with ctest's own list of
// commands, which `culprit` has asked for.

#include "interpose/test_runners/ctest.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <format>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <tuple>
#include <vector>

#include "base/log.h"
#include "base/search.h"
#include "interpose/test_runners/variables.h"

namespace culprit {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using Words = std::vector<std::string>;

Words parts_of(pid_t process, const char* file, char separator) {
  std::ifstream in(std::format("/proc/{}/{}", process, file));
  Words parts;
  for (std::string part; std::getline(in, part, separator);) parts.push_back(part);
  return parts;
}

pid_t parent_of(pid_t process) {
  constexpr std::string_view key = "PPid:";
  const Words status = parts_of(process, "status", '\n');
  const std::string* line =
      first_where(status, [&](const std::string& text) { return text.starts_with(key); });
  return line != nullptr ? std::stoi(line->substr(key.size())) : 0;
}

// Zero if no ancestor is ctest.
pid_t child_of_ctest() {
  for (pid_t child = getpid(), parent = getppid(); parent != 0; parent = parent_of(child = parent)) {
    if (parts_of(parent, "comm", '\n') == Words{"ctest"}) return child;
  }
  return 0;
}

Json property(const Json& test, std::string_view name, const Json& otherwise) {
  for (const Json& entry : test.value("properties", Json::array())) {
    if (entry.at("name") == name) return entry.at("value");
  }
  return otherwise;
}

// A script has its interpreter in front, and a launcher such as `env` has been replaced by what follows it.
// Gives the number of words in common, or zero.
size_t common_end(const Words& listed, const Words& running) {
  const auto [in_listed, in_running] =
      std::mismatch(listed.rbegin(), listed.rend(), running.rbegin(), running.rend());
  const bool is_whole = in_listed == listed.rend() || in_running == running.rend();
  return is_whole ? static_cast<size_t>(in_listed - listed.rbegin()) : 0;
}

std::string best_match(const Json& tests, pid_t process) {
  const Words command = parts_of(process, "cmdline", '\0');
  const Words environment = parts_of(process, "environ", '\0');
  const auto is_set = [&](const std::string& variable) { return contains(environment, variable); };
  std::map<std::tuple<size_t, bool, size_t, bool>, Words> by_likeness;
  for (const Json& test : tests) {
    const Words listed = test.value("command", Words{});
    const size_t words = common_end(listed, command);
    if (words == 0) continue;
    Words variables = property(test, "ENVIRONMENT", Json::array());
    // What `env` was told to set tells such tests apart as well.
    std::copy_if(listed.begin(), listed.end() - static_cast<ptrdiff_t>(words), std::back_inserter(variables),
                 [](const std::string& word) { return word.find('=') < word.find_first_of("-/"); });
    if (!std::ranges::all_of(variables, is_set)) continue;
    std::error_code gone;
    const bool same_folder = fs::equivalent(property(test, "WORKING_DIRECTORY", "").get<std::string>(),
                                            std::format("/proc/{}/cwd", process), gone);
    by_likeness[{words, same_folder, variables.size(), listed == command}].push_back(test.at("name"));
  }
  if (by_likeness.empty()) return {};
  const Words& names = by_likeness.rbegin()->second;
  return names.size() == 1 ? names.front() : "";
}

}  // namespace

std::string find_ctest_test() {
  const char* list = std::getenv(ctest_list_variable);
  const pid_t process = list != nullptr ? child_of_ctest() : 0;
  if (process == 0) return {};
  try {
    return best_match(Json::parse(std::ifstream(list)).at("tests"), process);
  } catch (const Json::exception& problem) {
    debug_log("cannot use ctest's list of tests: {}", problem.what());
    return {};
  }
}

}  // namespace culprit
