#pragma once

#include <elf.h>

#include <cstring>
#include <optional>
#include <string_view>

#include "base/range.h"

// Reads an ELF file that may be damaged. libelf would do this too, but it would be one more library inside
// every recorded process.

namespace culprit {

template <class Entry>
std::optional<Entry> entry_at(Bytes bytes, uint64_t offset, uint64_t index) {
  if (offset > bytes.size() || index >= (bytes.size() - offset) / sizeof(Entry)) return std::nullopt;
  Entry entry;
  std::memcpy(&entry, bytes.data() + offset + index * sizeof(Entry), sizeof entry);
  return entry;
}

inline Bytes contents(Bytes file, const std::optional<Elf64_Shdr>& section) {
  if (!section || section->sh_offset > file.size() || section->sh_size > file.size() - section->sh_offset) {
    return {};
  }
  return file.subspan(section->sh_offset, section->sh_size);
}

// An entry of a string table, or nothing if the offset lies outside it.
inline std::optional<std::string_view> string_at(Bytes table, uint64_t offset) {
  if (offset >= table.size()) return std::nullopt;
  const std::string_view rest(reinterpret_cast<const char*>(table.data()) + offset, table.size() - offset);
  return rest.substr(0, rest.find('\0'));
}

inline std::optional<Elf64_Shdr> section_at(Bytes file, uint64_t index) {
  const auto header = entry_at<Elf64_Ehdr>(file, 0, 0);
  if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) return std::nullopt;
  return entry_at<Elf64_Shdr>(file, header->e_shoff, index);
}

inline std::optional<Elf64_Shdr> section_of_type(Bytes file, uint32_t type) {
  for (uint64_t index = 0; const auto section = section_at(file, index); ++index) {
    if (section->sh_type == type) return section;
  }
  return std::nullopt;
}

inline std::optional<Elf64_Shdr> section_named(Bytes file, std::string_view name) {
  const auto header = entry_at<Elf64_Ehdr>(file, 0, 0);
  const Bytes names = header ? contents(file, section_at(file, header->e_shstrndx)) : Bytes{};
  for (uint64_t index = 0; const auto section = section_at(file, index); ++index) {
    if (string_at(names, section->sh_name) == name) return section;
  }
  return std::nullopt;
}

// Gives `take` each symbol with its index and its name.
void for_each_symbol(Bytes file, const auto& take) {
  const auto table = section_of_type(file, SHT_SYMTAB);
  if (!table) return;
  const Bytes names = contents(file, section_at(file, table->sh_link));
  for (uint32_t index = 0; const auto symbol = entry_at<Elf64_Sym>(contents(file, table), 0, index);
       ++index) {
    if (const auto name = string_at(names, symbol->st_name)) take(index, *symbol, *name);
  }
}

}  // namespace culprit
