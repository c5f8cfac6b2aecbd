// Any text is either rules or BadInput, in both formats.

#include "base/error.h"
#include "faults/injector_file.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace culprit;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  std::vector<Rule> rules;
  try {
    if (text.starts_with('{')) {
      parse_injector_file(text);
    } else {
      rules = parse_rules(text);
    }
  } catch (const BadInput&) {
    return 0;
  }
  // Plans and traces hold a rule as its text.
  for (const Rule& rule : rules) {
    if (parse_rule(rule.text).fault != rule.fault) std::abort();
  }
  return 0;
}
