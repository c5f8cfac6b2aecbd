#pragma once

#include "capture_format/trace.h"

namespace culprit {

// Names a call site alike in every run of one build: its stack, its driver call and its kernel.
using SiteKey = Strong<struct SiteKeyTag, uint64_t>;

inline std::string site_text(SiteKey site) { return std::format("{:016x}", site); }

inline SiteKey site_key(StackKey stack, std::string_view api, std::string_view kernel) {
  return SiteKey{seeded_draw(seeded_draw(stack.value, hash_of_text(api).low), hash_of_text(kernel).low)};
}

inline SiteKey site_key(const Trace& trace, const Operation& operation) {
  const auto* launch = operation.as<Launch>();
  return site_key(operation.stack ? trace.stacks.at(operation.stack).key : StackKey{},
                  trace.api_name(operation),
                  launch != nullptr ? std::string_view(trace.kernels.at(launch->kernel).name) : "");
}

}  // namespace culprit
