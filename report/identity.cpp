#include "report/identity.h"

#include "diagnose/names.h"

namespace culprit {
namespace {

std::string calling_function(Symbolizer& symbols, const Operation& operation) {
  const std::vector<SourceFrame>& stack = symbols.stack(operation);
  return stack.empty() ? "" : stack.front().source.function;
}

// A framework makes every call from the same native function. Java's frames would not do, as they are
// sampled.
std::string python_caller(Symbolizer& symbols, const Operation& operation) {
  const SourceFrame* caller = symbols.caller(operation);
  const bool is_python = caller != nullptr && caller->managed && caller->source.file.ends_with(".py");
  return is_python ? '@' + caller->source.function : "";
}

}  // namespace

std::string finding_id(const Trace& trace, Symbolizer& symbols, const Finding& finding) {
  std::string key;
  for (const Involved& involved : finding.operations) {
    if (!is_essential(involved.role)) continue;
    const Operation& operation = trace[involved.operation];
    key += std::format("{}@{}{};", without_signature(full_name(trace, operation)),
                       calling_function(symbols, operation), python_caller(symbols, operation));
  }
  return std::format("{}-{:08x}", name_of(finding.kind), static_cast<uint32_t>(hash_of_text(key).low));
}

std::string lasting_name(const Trace& trace, Symbolizer& symbols, const Operation& operation) {
  if (operation.is<Launch>()) return without_signature(full_name(trace, operation));
  return std::format("{} in {}", kind_name(operation), calling_function(symbols, operation));
}

}  // namespace culprit
