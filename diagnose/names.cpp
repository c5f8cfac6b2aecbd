#include "diagnose/names.h"

#include <cxxabi.h>
#include <fnmatch.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "diagnose/template_arguments.h"

namespace culprit {
namespace {

constexpr size_t longest_short_name = 48;
constexpr size_t longest_arguments = 32;
constexpr std::string_view anonymous = "(anonymous namespace)::";

// Scanning backwards from just before `end`, the first wanted character outside all brackets.
size_t last_at_top_level(std::string_view text, size_t end, char wanted) {
  int depth = 0;
  for (size_t index = end; index-- > 0;) {
    const char letter = text[index];
    if (letter == ')' || letter == '>' || letter == '}') ++depth;
    if (letter == '(' || letter == '<' || letter == '{') --depth;
    if (depth == 0 && letter == wanted) return index;
  }
  return std::string_view::npos;
}

std::string shortened(const std::string& full) {
  std::string name = without_signature(full);
  if (name.size() <= longest_short_name) return name;
  std::string kept;
  for (const std::string& argument : telling_arguments(name)) {
    if (!kept.empty() && kept.size() + argument.size() > longest_arguments) {
      kept += ",...";
      break;
    }
    kept += (kept.empty() ? "" : ",") + argument;
  }
  return kept.empty() ? bare_name(name) : bare_name(name) + '<' + kept + '>';
}

bool symbol_matches(const std::string& symbol, const std::string& glob) {
  const std::string full = demangle(symbol);
  const std::array spellings{full, without_signature(full), without_templates(full), shortened(full), symbol};
  return std::ranges::any_of(
      spellings, [&](const std::string& name) { return fnmatch(glob.c_str(), name.c_str(), 0) == 0; });
}

}  // namespace

std::string demangle(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> readable(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return readable ? readable.get() : symbol;
}

std::string without_signature(std::string_view function) {
  std::string name(function);
  for (size_t found = 0; (found = name.find(anonymous)) != std::string::npos;) {
    name.erase(found, anonymous.size());
  }
  const size_t close = name.rfind(')');
  const size_t open = close == std::string::npos ? close : last_at_top_level(name, close + 1, '(');
  // Brackets within a template's arguments are no signature.
  if (open == std::string::npos || open == 0 || name.find('>', close) != std::string::npos) return name;
  name.resize(open);
  if (name.find("operator") != std::string::npos) return name;
  return name.substr(last_at_top_level(name, name.size(), ' ') + 1);
}

std::string without_templates(std::string_view function) {
  std::string name;
  int depth = 0;
  for (const char letter : without_signature(function)) {
    if (letter == '<') ++depth;
    if (depth == 0) name += letter;
    if (letter == '>' && depth > 0) --depth;
  }
  return name;
}

std::string bare_name(std::string_view function) {
  std::string name = without_templates(function);
  if (name.starts_with("decltype")) name.erase(0, name.find(") ") + 2);
  name.resize(std::min(name.find('('), name.size()));
  name.resize(name.find_last_not_of(' ') + 1);
  return name.find("operator ") == std::string::npos ? name.substr(name.rfind(' ') + 1) : name;
}

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

std::string full_name(const Trace& trace, const Operation& operation) {
  if (const auto* launch = operation.as<Launch>()) return demangle(trace.kernels.at(launch->kernel).name);
  if (operation.is<Gap>() && operation.stream && !operation.api) return "earlier work";
  return std::string(trace.api_name(operation));
}

std::string short_name(const Trace& trace, const Operation& operation) {
  return shortened(full_name(trace, operation));
}

std::string unqualified_name(const Trace& trace, const Operation& operation) {
  const std::string name = without_templates(full_name(trace, operation));
  const size_t scope = name.rfind("::");
  return scope == std::string::npos ? name : name.substr(scope + 2);
}

bool name_matches(const Trace& trace, const Operation& operation, const std::string& glob) {
  const auto* launch = operation.as<Launch>();
  return symbol_matches(
      launch != nullptr ? trace.kernels.at(launch->kernel).name : full_name(trace, operation), glob);
}

bool KernelGlobs::matches(const Kernel& kernel, const std::string& glob) {
  const auto [answer, added] = answers_[glob].try_emplace(kernel.id);
  if (added) answer->second = symbol_matches(kernel.name, glob);
  return answer->second;
}

}  // namespace culprit
