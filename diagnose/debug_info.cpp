#include "diagnose/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <cstdlib>
#include <span>

#include "diagnose/names.h"

namespace culprit {
namespace {

constexpr Dwfl_Callbacks callbacks{.find_debuginfo = dwfl_standard_find_debuginfo,
                                   .section_address = dwfl_offline_section_address};

std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }

Dwarf_Word number_attribute(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(&die, name, &attribute), &value);
  return value;
}

std::vector<Dwarf_Die> take_scopes(Dwarf_Die* scopes, int count) {
  std::vector<Dwarf_Die> copies(scopes, scopes + std::max(count, 0));
  std::free(scopes);
  return copies;
}

// The entry itself, then what encloses it.
std::vector<Dwarf_Die> enclosing(Dwarf_Die die) {
  Dwarf_Die* scopes = nullptr;
  const int count = dwarf_getscopes_die(&die, &scopes);
  return take_scopes(scopes, count);
}

// A function with internal linkage has no mangled name, so its classes and namespaces are looked up.
std::string qualified_name(Dwarf_Die function) {
  Dwarf_Attribute attribute;
  if (const char* mangled =
          dwarf_formstring(dwarf_attr_integrate(&function, DW_AT_linkage_name, &attribute))) {
    return without_signature(demangle(mangled));
  }
  std::string name = text_or_empty(dwarf_diename(&function));
  for (const unsigned link : {DW_AT_abstract_origin, DW_AT_specification}) {
    dwarf_formref_die(dwarf_attr(&function, link, &attribute), &function);
  }
  for (Dwarf_Die& scope : enclosing(function)) {
    const int tag = dwarf_tag(&scope);
    const char* outer = dwarf_diename(&scope);
    if (outer != nullptr && !std::string_view(outer).starts_with("_GLOBAL__N") &&
        (tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type)) {
      name.insert(0, std::string(outer) + "::");
    }
  }
  return name;
}

SourceLine call_site(Dwarf_Die& unit, Dwarf_Die& inlined) {
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&unit, &files, nullptr);
  return {.file = text_or_empty(
              dwarf_filesrc(files, number_attribute(inlined, DW_AT_call_file), nullptr, nullptr)),
          .line = static_cast<int>(number_attribute(inlined, DW_AT_call_line))};
}

}  // namespace

DebugInfo::DebugInfo(const std::filesystem::path& file) : session_(dwfl_begin(&callbacks), dwfl_end) {
  std::error_code ignored;
  // The path may come from a trace, and opening a named pipe would hang.
  if (!std::filesystem::is_regular_file(file, ignored)) return;
  module_ = dwfl_report_elf(session_.get(), file.c_str(), file.c_str(), -1, 0, true);
  dwfl_report_end(session_.get(), nullptr, nullptr);
}

std::vector<uint8_t> DebugInfo::build_id() const {
  const unsigned char* bits = nullptr;
  GElf_Addr unused = 0;
  const int size = module_ != nullptr ? dwfl_module_build_id(module_, &bits, &unused) : 0;
  return {bits, bits + std::max(size, 0)};
}

bool DebugInfo::has_lines() const {
  Dwarf_Addr bias = 0;
  return module_ != nullptr && dwfl_module_getdwarf(module_, &bias) != nullptr;
}

std::vector<SourceLine> DebugInfo::lines_at(uint64_t offset) const {
  if (module_ == nullptr) return {{}};
  std::vector<SourceLine> lines(1);
  if (Dwfl_Line* line = dwfl_module_getsrc(module_, offset)) {
    lines.back().file =
        text_or_empty(dwfl_lineinfo(line, nullptr, &lines.back().line, nullptr, nullptr, nullptr));
  }
  Dwarf_Addr bias = 0;
  if (Dwarf_Die* unit = dwfl_module_addrdie(module_, offset, &bias)) {
    Dwarf_Die* scopes = nullptr;
    const int count = dwarf_getscopes(unit, offset - bias, &scopes);
    const std::vector<Dwarf_Die> innermost = take_scopes(scopes, count);
    for (Dwarf_Die& scope : innermost.empty() ? std::vector<Dwarf_Die>{} : enclosing(innermost.front())) {
      if (dwarf_tag(&scope) == DW_TAG_subprogram) break;
      if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine) continue;
      lines.back().function = qualified_name(scope);
      lines.push_back(call_site(*unit, scope));
    }
  }
  GElf_Off inside = 0;
  GElf_Sym symbol{};
  const char* name = dwfl_module_addrinfo(module_, offset, &inside, &symbol, nullptr, nullptr, nullptr);
  // In a stripped file the nearest symbol is often another function's.
  if (name != nullptr && inside < symbol.st_size) lines.back().function = without_signature(demangle(name));
  return lines;
}

}  // namespace culprit
