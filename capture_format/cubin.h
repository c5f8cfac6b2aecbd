#pragma once

#include <map>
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

struct CubinFunction {
  std::string_view name;
  // The section that holds its instructions. Empty for one that the driver supplies, such as malloc.
  Bytes code;
};

// Which functions of a cubin call which. It points into the cubin.
class CallGraph {
 public:
  explicit CallGraph(Bytes cubin);

  // The kernel first, then all that it may call, directly or not. Empty if there is no such kernel.
  std::vector<CubinFunction> reached_from(std::string_view kernel) const;

 private:
  void read_calls(Bytes section);

  // Both by index in the symbol table.
  std::map<uint32_t, CubinFunction> functions_;
  std::multimap<uint32_t, uint32_t> calls_;
};

// The major release of the CUDA that compiled it. Zero if it does not say, as before CUDA 13 it need not.
int cuda_release_of(Bytes cubin);

}  // namespace culprit
