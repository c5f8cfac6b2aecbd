#include "capture_format/cubin.h"

#include <elf.h>

#include <charconv>
#include <cstring>
#include <optional>
#include <set>

#include "base/elf.h"
#include "base/search.h"

namespace culprit {
namespace {

// The symbol type that NVIDIA's tools give to device variables, besides STT_OBJECT.
constexpr unsigned cuda_object = STT_LOPROC;
// The type of the section .nv.callgraph.
constexpr uint32_t cuda_call_graph = SHT_LOPROC + 1;
// In a call graph, the step from whatever calls through a pointer to whatever a pointer may lead to.
constexpr uint32_t any_pointer = UINT32_MAX;

}  // namespace

CubinSymbols cubin_symbols(Bytes cubin) {
  CubinSymbols symbols;
  for_each_symbol(cubin, [&](uint32_t, const Elf64_Sym& symbol, std::string_view name) {
    if (symbol.st_shndx == SHN_UNDEF) return;
    const unsigned type = ELF64_ST_TYPE(symbol.st_info);
    if (type == STT_FUNC) {
      symbols.functions.push_back(name);
      symbols.code.push_back(contents(cubin, section_at(cubin, symbol.st_shndx)));
    }
    if (type == STT_OBJECT || type == cuda_object) symbols.variables.push_back(name);
  });
  return symbols;
}

CallGraph::CallGraph(Bytes cubin) {
  for_each_symbol(cubin, [&](uint32_t index, const Elf64_Sym& symbol, std::string_view name) {
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) return;
    functions_[index] = {
        name, symbol.st_shndx == SHN_UNDEF ? Bytes{} : contents(cubin, section_at(cubin, symbol.st_shndx))};
  });
  if (const auto section = section_of_type(cubin, cuda_call_graph)) {
    read_calls(contents(cubin, section));
    return;
  }
  // Where a cubin does not say, any function may call any that the driver supplies.
  for (const auto& [index, function] : functions_) {
    calls_.emplace(index, any_pointer);
    if (function.code.empty()) calls_.emplace(any_pointer, index);
  }
}

// NVIDIA does not document the section. It is pairs of words in lists, each of which begins with a zero and
// the list's number.
void CallGraph::read_calls(Bytes section) {
  constexpr int32_t direct_calls = -1;
  constexpr int32_t address_is_taken = -2;
  constexpr int32_t calls_through_pointer = -3;
  struct Pair {
    uint32_t function;
    int32_t other;
  };
  int32_t list = 0;
  for (uint64_t index = 0; const auto pair = entry_at<Pair>(section, 0, index); ++index) {
    if (pair->function == 0) {
      list = pair->other;
    } else if (list == direct_calls) {
      calls_.emplace(pair->function, pair->other);
    } else if (list == address_is_taken) {
      calls_.emplace(any_pointer, pair->function);
    } else if (list == calls_through_pointer) {
      calls_.emplace(pair->function, any_pointer);
    }
  }
}

std::vector<CubinFunction> CallGraph::reached_from(std::string_view kernel) const {
  const auto* start = first_where(functions_, [&](const auto& entry) { return entry.second.name == kernel; });
  if (start == nullptr) return {};
  std::vector<CubinFunction> reached;
  std::set seen{start->first};
  for (std::vector open{start->first}; !open.empty();) {
    const uint32_t caller = open.back();
    open.pop_back();
    if (const CubinFunction* function = value_at(functions_, caller)) reached.push_back(*function);
    for (auto [call, end] = calls_.equal_range(caller); call != end; ++call) {
      if (seen.insert(call->second).second) open.push_back(call->second);
    }
  }
  return reached;
}

int cuda_release_of(Bytes cubin) {
  constexpr std::string_view label = "Cuda compilation tools, release ";
  const std::string_view text(reinterpret_cast<const char*>(cubin.data()), cubin.size());
  int release = 0;
  if (const size_t place = text.find(label); place != std::string_view::npos)
    std::from_chars(text.data() + place + label.size(), text.data() + text.size(), release);
  return release;
}

}  // namespace culprit
