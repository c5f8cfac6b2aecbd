#pragma once

#include <map>
#include <string>
#include <string_view>

#include "capture_format/trace.h"

namespace culprit {

// A name that is not mangled comes back as it is.
std::string demangle(const std::string& symbol);

// "void ns::gather<int>(int*, int)" gives "ns::gather<int>".
std::string without_signature(std::string_view function);
// And here "ns::gather".
std::string without_templates(std::string_view function);
// The same, also with no return type, and for a lambda the function that holds it.
std::string bare_name(std::string_view function);

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes);

// The kernel with its parameters, or the driver call.
std::string full_name(const Trace& trace, const Operation& operation);
// The same, short enough for a sentence, with the template arguments that tell it from its siblings.
std::string short_name(const Trace& trace, const Operation& operation);
// With no namespaces or templates, for a picture.
std::string unqualified_name(const Trace& trace, const Operation& operation);

// Whether the pattern matches any spelling of the name: mangled, full or short.
bool name_matches(const Trace& trace, const Operation& operation, const std::string& glob);

// The same for a running program's kernels. It remembers its answers, since demangling costs more than a
// launch.
class KernelGlobs {
 public:
  bool matches(const Kernel& kernel, const std::string& glob);

 private:
  std::map<std::string, std::map<KernelId, bool>> answers_;
};

}  // namespace culprit
