#include "diagnose/kernel_lines.h"

#include <elfutils/libdw.h>
#include <libelf.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <format>
#include <regex>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/elf.h"
#include "base/error.h"
#include "base/search.h"

namespace culprit {
namespace {

// Each function of a cubin has a section of its own, whose addresses start at zero. Here each section gets
// addresses that no other has.
uint64_t address_of(const Elf64_Sym& symbol) { return (uint64_t{symbol.st_shndx} << 32) + symbol.st_value; }

// A copy of the cubin whose line table has those addresses, or nothing if it has no table. libdw cannot apply
// NVIDIA's relocations itself.
std::vector<std::byte> with_relocated_lines(Bytes cubin) {
  const auto table = section_named(cubin, ".debug_line");
  if (!table) return {};
  std::vector<std::byte> copy;
  for (uint64_t index = 0; const auto section = section_at(cubin, index); ++index) {
    if (section->sh_type != SHT_REL && section->sh_type != SHT_RELA) continue;
    const auto target = section_at(cubin, section->sh_info);
    if (!target || target->sh_name != table->sh_name) continue;
    if (copy.empty()) copy.assign(cubin.begin(), cubin.end());
    const Bytes entries = contents(cubin, section);
    const Bytes symbols = contents(cubin, section_at(cubin, section->sh_link));
    const bool has_addends = section->sh_type == SHT_RELA;
    const uint64_t stride = has_addends ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    for (uint64_t at = 0; const auto entry = entry_at<Elf64_Rel>(entries, at, 0); at += stride) {
      const auto symbol = entry_at<Elf64_Sym>(symbols, 0, ELF64_R_SYM(entry->r_info));
      const auto in_place = entry_at<uint64_t>(contents(cubin, target), entry->r_offset, 0);
      const auto addend = has_addends ? entry_at<uint64_t>(entries, at + sizeof(Elf64_Rel), 0) : in_place;
      if (!symbol || !in_place || !addend) continue;
      const auto home = section_at(cubin, symbol->st_shndx);
      if (!home || (home->sh_flags & SHF_EXECINSTR) == 0) continue;
      const uint64_t address = address_of(*symbol) + *addend;
      std::memcpy(copy.data() + target->sh_offset + entry->r_offset, &address, sizeof address);
    }
  }
  return copy;
}

// A table made by -lineinfo has no compilation unit, so libdw leaves its first folder null. libdw 0.194 then
// crashes on a row that defines a file in that folder, and it has no call that names the folder.
void name_compilation_folder(Dwarf_Files* files) {
  const char* const* folders = nullptr;
  size_t count = 0;
  if (dwarf_getsrcdirs(files, &folders, &count) != 0) return;
  for (const char*& folder : std::span(const_cast<const char**>(folders), count)) {
    if (folder == nullptr) folder = ".";
  }
}

// The toolkit as NVIDIA's installer, conda, PyPI and Debian lay it out, and the C++ library.
bool is_toolkit_header(const std::string& file) {
  static const std::regex folder(
      R"(/(targets/\w+-linux|cuda(-[\d.]+|_runtime|_cccl|_nvcc)?|cu\d+|usr)/include/|/include/c\+\+/)");
  return std::regex_search(std::filesystem::path(file).lexically_normal().string(), folder);
}

// Empty if the trace has lost it.
Bytes cubin_of(const Trace& trace, CodeId id) {
  const Code* code = value_at(trace.code, id);
  if (code == nullptr || !trace.blobs.contains(code->cubin)) return {};
  try {
    return trace.blobs.get(code->cubin);
  } catch (const BadInput&) {
    return {};
  }
}

}  // namespace

class KernelLines::Table {
 public:
  explicit Table(Bytes cubin) : cubin_(cubin), relocated_(with_relocated_lines(cubin)) {
    if (relocated_.empty()) return;
    elf_version(EV_CURRENT);
    elf_.reset(elf_memory(reinterpret_cast<char*>(relocated_.data()), relocated_.size()));
    if (elf_) dwarf_.reset(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
    Dwarf_Off next = 0;
    Dwarf_CU* unit = nullptr;
    Dwarf_Files* files = nullptr;
    for (Dwarf_Off table = 0;
         dwarf_next_lines(dwarf_.get(), table, &next, &unit, &files, nullptr, nullptr, nullptr) == 0;
         table = next) {
      name_compilation_folder(files);
      Dwarf_Lines* lines = nullptr;
      size_t count = 0;
      if (dwarf_next_lines(dwarf_.get(), table, &next, &unit, nullptr, nullptr, &lines, &count) == 0)
        read(lines, count);
    }
    for_each_symbol(cubin, [&](uint32_t, const Elf64_Sym& symbol, std::string_view name) {
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
        functions_.emplace(name, symbol);
    });
  }

  std::optional<SourceLine> line(std::string_view function, uint64_t offset) const {
    const Elf64_Sym* symbol = value_at(functions_, function);
    if (symbol == nullptr || offset >= contents(cubin_, section_at(cubin_, symbol->st_shndx)).size())
      return std::nullopt;
    const uint64_t address = address_of(*symbol) + offset;
    const auto* sequence = last_up_to(sequences_, address);
    if (sequence == nullptr || address >= sequence->second.back().address) return std::nullopt;
    const std::vector<Row>& rows = sequence->second;
    const Row* innermost = last_up_to(rows, address, &Row::address);
    const Row* row = innermost;
    while (row->caller && is_toolkit_header(row->file)) row = &rows[*row->caller];
    // A kernel of the toolkit's own, such as CUB's, has no line of the program's.
    if (is_toolkit_header(row->file)) row = innermost;
    if (row->line <= 0 || *row->file == '\0') return std::nullopt;
    return SourceLine{.file = row->file, .line = row->line};
  }

 private:
  struct Row {
    Dwarf_Addr address = 0;
    const char* file = "";
    int line = 0;
    // For inlined code, the earlier row of the sequence that holds the call.
    std::optional<size_t> caller;
  };

  void read(Dwarf_Lines* lines, size_t count) {
    // The table counts a caller's row from the start of its sequence, and libdw from the start of the table.
    std::unordered_map<const Dwarf_Line*, size_t> numbers;
    for (size_t index = 0; index < count; ++index) numbers[dwarf_onesrcline(lines, index)] = index;
    std::vector<Row> rows;
    for (size_t index = 0; index < count; ++index) {
      Dwarf_Line* line = dwarf_onesrcline(lines, index);
      Row row;
      dwarf_lineaddr(line, &row.address);
      dwarf_lineno(line, &row.line);
      if (const char* file = dwarf_linesrc(line, nullptr, nullptr)) row.file = file;
      const size_t* caller = value_at(numbers, dwarf_linecontext(lines, line));
      if (caller != nullptr && *caller < rows.size()) row.caller = *caller;
      rows.push_back(row);
      bool is_last = false;
      dwarf_lineendsequence(line, &is_last);
      if (!is_last) continue;
      const uint64_t start = rows.front().address;
      sequences_[start] = std::exchange(rows, {});
    }
  }

  Bytes cubin_;
  std::vector<std::byte> relocated_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, dwarf_end};
  std::map<std::string_view, Elf64_Sym> functions_;
  // By their first address. The last row of each marks its end.
  std::map<uint64_t, std::vector<Row>> sequences_;
};

KernelLines::KernelLines(const Trace& trace) : trace_(trace) {}
KernelLines::~KernelLines() = default;

std::string KernelLines::place(KernelId kernel, uint64_t offset) {
  const Kernel* known = value_at(trace_.kernels, kernel);
  return instruction_place(known != nullptr ? line(known->code, known->name, offset) : std::nullopt, offset);
}

std::optional<SourceLine> KernelLines::line(CodeId code, std::string_view function, uint64_t offset) {
  std::unique_ptr<Table>& table = tables_[code];
  if (!table) table = std::make_unique<Table>(cubin_of(trace_, code));
  return table->line(function, offset);
}

std::string instruction_place(const std::optional<SourceLine>& line, uint64_t offset) {
  if (!line) return std::format("+{:#x}", offset);
  return std::format("{}:{}", std::filesystem::path(line->file).filename().string(), line->line);
}

}  // namespace culprit
