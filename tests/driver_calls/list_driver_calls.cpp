// Prints docs/driver-calls.md from the recorder's table and CUPTI's header. Fails if the header holds a call
// that the table does not.

#include <fstream>
#include <iostream>
#include <map>
#include <set>

#include "interpose/call_table.h"

namespace {

using culprit::CallClass;

std::map<CallClass, std::set<std::string>> classes_in(std::istream& header) {
  constexpr std::string_view prefix = "CUPTI_DRIVER_TRACE_CBID_";
  std::map<CallClass, std::set<std::string>> classes;
  for (std::string word; header >> word;) {
    if (!word.starts_with(std::string(prefix) + "cu")) continue;
    const culprit::DriverFunction function =
        culprit::classify(word.substr(prefix.size(), word.find('=') - prefix.size()));
    classes[function.call_class].insert(function.name);
  }
  for (const std::string_view name : culprit::harmless_calls())
    classes[culprit::classify(name).call_class].emplace(name);
  for (const std::string& name : classes[CallClass::translated]) classes[CallClass::unsupported].erase(name);
  return classes;
}

void print_section(std::string_view title, std::string_view meaning, const std::set<std::string>& names) {
  std::cout << "\n## " << title << "\n\n" << meaning << "\n";
  size_t column = 1000;
  for (const std::string& name : names) {
    const bool wraps = column + name.size() + 3 > 110;
    std::cout << (wraps ? "\n`" : " `") << name << '`';
    column = (wraps ? 0 : column) + name.size() + 3;
  }
  std::cout << '\n';
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): any failure fails the test
  std::ifstream header(argc == 2 ? argv[1] : "");
  auto classes = classes_in(header);
  std::cout
      << "# Driver calls\n\n"
         "How the recorder treats each call of CUDA's driver API. `./dev build driver_calls_page` writes "
         "this page\n"
         "from the table in `interpose/call_table.cpp`. Names are without `_v2`, `_ptsz` and `_ptds`.\n";
  print_section("Translated",
                "These become operations, or tell the recorder about code and graphs. Their versions from "
                "before CUDA 4, and\nthe first versions of the stream writes, are gaps.",
                classes[CallClass::translated]);
  print_section("Harmless",
                "These change nothing that a replay needs, and order no work. The table lists each by name.",
                classes[CallClass::harmless]);
  print_section(
      "Unsupported",
      "Each of these becomes a [gap](recording.md#gaps), and so does any call newer than this list.",
      classes[CallClass::unsupported]);
  for (const std::string& name : classes[CallClass::unknown]) std::cerr << name << " is not in the table\n";
  return classes[CallClass::unknown].empty() && !classes[CallClass::translated].empty() ? 0 : 1;
}
