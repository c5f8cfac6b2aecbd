#include "capture_format/cubin.h"

#include <elf.h>

#include <charconv>
#include <cstring>
#include <optional>

// libelf would do this too, but it would be one more library inside every recorded process.

namespace culprit {
namespace {

// The symbol type that NVIDIA's tools give to device variables, besides STT_OBJECT.
constexpr unsigned cuda_object = STT_LOPROC;

template <class Entry>
std::optional<Entry> entry_at(Bytes bytes, uint64_t offset, uint64_t index) {
  if (offset > bytes.size() || index >= (bytes.size() - offset) / sizeof(Entry)) return std::nullopt;
  Entry entry;
  std::memcpy(&entry, bytes.data() + offset + index * sizeof(Entry), sizeof entry);
  return entry;
}

Bytes contents(Bytes file, const std::optional<Elf64_Shdr>& section) {
  if (!section || section->sh_offset > file.size() || section->sh_size > file.size() - section->sh_offset) {
    return {};
  }
  return file.subspan(section->sh_offset, section->sh_size);
}

void collect(Bytes table, Bytes names, const auto& section_contents, CubinSymbols& symbols) {
  const std::string_view text(reinterpret_cast<const char*>(names.data()), names.size());
  for (uint64_t index = 0; const auto symbol = entry_at<Elf64_Sym>(table, 0, index); ++index) {
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_name >= text.size()) continue;
    const std::string_view name =
        text.substr(symbol->st_name, text.find('\0', symbol->st_name) - symbol->st_name);
    const unsigned type = ELF64_ST_TYPE(symbol->st_info);
    if (type == STT_FUNC) {
      symbols.functions.push_back(name);
      symbols.code.push_back(section_contents(symbol->st_shndx));
    }
    if (type == STT_OBJECT || type == cuda_object) symbols.variables.push_back(name);
  }
}

}  // namespace

CubinSymbols cubin_symbols(Bytes cubin) {
  CubinSymbols symbols;
  const auto header = entry_at<Elf64_Ehdr>(cubin, 0, 0);
  if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) return symbols;
  const auto section = [&](uint64_t index) { return entry_at<Elf64_Shdr>(cubin, header->e_shoff, index); };
  for (uint64_t index = 0; const auto candidate = section(index); ++index) {
    if (candidate->sh_type != SHT_SYMTAB) continue;
    const auto section_contents = [&](uint64_t number) { return contents(cubin, section(number)); };
    collect(section_contents(index), section_contents(candidate->sh_link), section_contents, symbols);
    break;
  }
  return symbols;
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
