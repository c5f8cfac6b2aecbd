#include "interpose/sources/other_tools.h"

#include <array>
#include <cstdlib>
#include <filesystem>
#include <format>
#include <vector>

#include "base/search.h"
#include "interpose/pools/loaded_library.h"

namespace culprit {
namespace {

// A tool that starts the program, by a library that it injects.
struct Launcher {
  std::string_view library;
  const char* name;
};

constexpr auto launchers = std::to_array<Launcher>({
    {"libsanitizer-collection.so", "compute-sanitizer"},
    {"libToolsInjection64.so", "Nsight Systems"},
    {"libcuda-injection.so", "Nsight Compute"},
});

std::string file_name_of(const LoadedLibrary& library) {
  return std::filesystem::path(library.name()).filename();
}

// The binaries that name the function, other than the library that has it. Naming it does not prove a call.
std::vector<std::string> users_of(std::string_view function, std::string_view provider) {
  std::vector<std::string> users;
  for_each_library([&](const LoadedLibrary& library) {
    const std::string file = file_name_of(library);
    if (!file.starts_with(provider) && !library.symbols_with(function).empty()) users.push_back(file);
  });
  return users;
}

std::string advice_on(const std::vector<std::string>& users, std::string_view interface) {
  const char* variable = std::getenv("LD_PRELOAD");
  const std::string_view preloads = variable != nullptr ? variable : "";
  const std::string* preloaded = first_where(users, [&](const std::string& user) {
    return !user.empty() && preloads.find(user) != std::string_view::npos;
  });
  std::string names;
  for (const std::string& user : preloaded != nullptr ? std::vector{*preloaded} : users)
    names += (names.empty() ? "" : " or ") + (user.empty() ? "the program itself" : user);
  return std::format(
      "another tool holds CUPTI, probably {}, which uses {}; {}", names, interface,
      preloaded != nullptr ? "take it out of LD_PRELOAD" : "turn its profiling or checking off");
}

}  // namespace

std::string who_holds_cupti() {
  const char* launcher = nullptr;
  for_each_library([&](const LoadedLibrary& library) {
    if (const Launcher* known = first_with(launchers, file_name_of(library), &Launcher::library))
      launcher = known->name;
  });
  if (launcher != nullptr) return std::format("{} holds CUPTI; run the program without it", launcher);
  // The two interfaces share the driver's one subscriber. Frameworks link CUPTI whether they profile or not,
  // so a user of the other is the likelier.
  if (const auto users = users_of("sanitizerSubscribe", "libsanitizer-public.so"); !users.empty())
    return advice_on(users, "the Sanitizer API");
  if (const auto users = users_of("cuptiSubscribe", "libcupti.so"); !users.empty())
    return advice_on(users, "CUPTI");
  return "a profiler or debugger already holds CUPTI; run without it";
}

}  // namespace culprit
