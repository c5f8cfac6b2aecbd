#pragma once

#include <algorithm>
#include <format>

#include "tests/support/files.h"

// The cubins that the build makes of kernel_code.cu.

namespace culprit::testing {

inline std::string cubin_named(std::string_view name) {
  return read_file(std::format(CULPRIT_CUBINS "/{}.cubin", name));
}

// The place of the line with this comment.
inline std::string marked(const std::string& comment) {
  const std::string source = read_file(CULPRIT_KERNELS);
  const std::string before = source.substr(0, source.find("// " + comment));
  return std::format("kernel_code.cu:{}", std::ranges::count(before, '\n') + 1);
}

}  // namespace culprit::testing
