#pragma once

#include "capture_format/trace.h"

namespace culprit {

inline std::string site_text(SiteKey site) { return std::format("{:016x}", site); }

inline SiteKey site_key(StackKey stack, std::string_view api, std::string_view kernel) {
  return SiteKey{seeded_draw(seeded_draw(stack.value, hash_of_text(api).low), hash_of_text(kernel).low)};
}

inline SiteKey site_key(const Trace& trace, const Operation& operation) {
  if (const auto* copy = operation.as<Copy>(); copy != nullptr && copy->launch_site) return copy->launch_site;
  const auto* launch = operation.as<Launch>();
  return site_key(operation.stack ? trace.stacks.at(operation.stack).key : StackKey{},
                  trace.api_name(operation),
                  launch != nullptr ? std::string_view(trace.kernels.at(launch->kernel).name) : "");
}

}  // namespace culprit
