#include "diagnose/names.h"

#include <cxxabi.h>
#include <fnmatch.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace culprit {
namespace {

constexpr size_t longest_short_name = 48;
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

bool symbol_matches(const std::string& symbol, const std::string& glob) {
  const std::string full = demangle(symbol);
  const std::array spellings{full, without_signature(full), without_templates(full), symbol};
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

std::string full_name(const Trace& trace, const Operation& operation) {
  if (const auto* launch = operation.as<Launch>()) return demangle(trace.kernels.at(launch->kernel).name);
  if (operation.is<Gap>() && operation.stream && !operation.api) return "earlier work";
  return std::string(trace.api_name(operation));
}

std::string short_name(const Trace& trace, const Operation& operation) {
  const std::string full = full_name(trace, operation);
  const std::string name = without_signature(full);
  return name.size() <= longest_short_name ? name : without_templates(full);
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
