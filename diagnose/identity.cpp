#include "diagnose/identity.h"

#include "diagnose/names.h"

namespace culprit {
namespace {

std::string calling_function(Symbolizer& symbols, const Operation& operation) {
  const std::vector<SourceFrame>& stack = symbols.stack(operation);
  return stack.empty() ? "" : stack.front().source.function;
}

// A framework makes every call from the same native function. Java's frames would not do, as they are
// sampled.
bool is_python(const SourceFrame& frame) { return frame.managed && frame.source.file.ends_with(".py"); }

std::string python_caller(Symbolizer& symbols, const Operation& operation) {
  const SourceFrame* caller = symbols.caller(operation);
  return caller != nullptr && is_python(*caller) ? '@' + caller->source.function : "";
}

std::string lasting_name(const Trace& trace, Symbolizer& symbols, const Operation& operation) {
  if (operation.is<Launch>()) return without_signature(full_name(trace, operation));
  return std::format("{} in {}", kind_name(operation), calling_function(symbols, operation));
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

CallSite call_site_of(const Trace& trace, Symbolizer& symbols, const Operation& operation) {
  CallSite site{lasting_name(trace, symbols, operation)};
  for (const SourceFrame& frame : symbols.stack(operation)) {
    if (is_python(frame) && frame.is_users_script()) site.callers.insert(frame.source.function);
  }
  if (std::string native = calling_function(symbols, operation); site.callers.empty() && !native.empty()) {
    site.callers.insert(std::move(native));
  }
  return site;
}

CallSite whole_call_site_of(const Trace& trace, Symbolizer& symbols, const Operation& operation) {
  CallSite site{lasting_name(trace, symbols, operation)};
  for (const SourceFrame& frame : symbols.stack(operation)) site.callers.insert(frame.source.function);
  return site;
}

Identity identity_of(const Trace& trace, Symbolizer& symbols, const Finding& finding) {
  Identity identity{finding_id(trace, symbols, finding), finding.kind};
  for (const Involved& involved : finding.operations) {
    if (is_essential(involved.role))
      identity.sites.push_back(call_site_of(trace, symbols, trace[involved.operation]));
  }
  return identity;
}

Matchers matchers_for(const Trace& trace, Symbolizer& symbols) {
  return {[&](const Finding& finding) { return finding_id(trace, symbols, finding); },
          [&](OpId id, const std::string& glob) { return name_matches(trace, trace[id], glob); },
          [&](OpId id, const std::string& glob) { return symbols.stack_matches(trace[id], glob); }};
}

}  // namespace culprit
