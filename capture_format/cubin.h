#pragma once

#include <string_view>
#include <vector>

#include "capture_format/ids.h"

namespace culprit {

// The names point into the cubin.
struct CubinSymbols {
  std::vector<std::string_view> functions;
  // For each function, the section that holds its instructions.
  std::vector<Bytes> code;
  std::vector<std::string_view> variables;
};

// Empty for anything that is not a sound ELF file.
CubinSymbols cubin_symbols(Bytes cubin);

// The major release of the CUDA that compiled it. Zero if it does not say, as before CUDA 13 it need not.
int cuda_release_of(Bytes cubin);

}  // namespace culprit
