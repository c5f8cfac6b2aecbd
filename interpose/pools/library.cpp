#include "interpose/pools/library.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>

#include "base/elf.h"
#include "base/error.h"
#include "base/log.h"
#include "base/mapped_file.h"
#include "base/search.h"
#include "interpose/stacks/binaries.h"

namespace culprit {

std::unique_ptr<Library> Library::find(const char* soname, std::string_view part_of_names) {
  void* handle = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);
  const link_map* loaded = nullptr;
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) != 0) return nullptr;
  auto library = std::make_unique<Library>();
  library->handle_ = handle;
  library->load_bias_ = loaded->l_addr;
  try {
    const MappedFile file(
        absolute_path({.address = reinterpret_cast<uintptr_t>(loaded->l_ld), .name = loaded->l_name}));
    for_each_symbol(file.bytes(), [&](uint32_t, const Elf64_Sym& symbol, std::string_view name) {
      if (name.find(part_of_names) == std::string_view::npos) return;
      if (symbol.st_shndx == SHN_UNDEF) {
        library->imports_.emplace_back(name);
      } else if (ELF64_ST_TYPE(symbol.st_info) != STT_TLS) {
        library->symbols_.push_back({std::string(name), loaded->l_addr + symbol.st_value, symbol.st_size});
      }
    });
  } catch (const BadInput& problem) {
    debug_log("no symbols from {}: {}", soname, problem.what());
  }
  std::ranges::sort(library->symbols_, {}, &Symbol::address);
  return library;
}

bool Library::holds(const void* address) const {
  const Located place = locate(std::array{const_cast<void*>(address)}).front();
  return place.found && place.load_bias == load_bias_;
}

void* Library::exported(const char* name) const { return dlsym(handle_, name); }

bool Library::imports(std::string_view name) const { return contains(imports_, name); }

const Library::Symbol* Library::symbol_at(uintptr_t address) const {
  const Symbol* symbol = last_up_to(symbols_, address, &Symbol::address);
  return symbol != nullptr && address - symbol->address < symbol->size ? symbol : nullptr;
}

const Library::Symbol* Library::symbol(std::string_view begin, std::string_view end) const {
  return first_where(symbols_, [&](const Symbol& symbol) {
    return symbol.name.starts_with(begin) && symbol.name.ends_with(end) && symbol.size >= sizeof(void*) &&
           holds(reinterpret_cast<void*>(symbol.address)) &&
           holds(reinterpret_cast<void*>(symbol.address + symbol.size - 1));
  });
}

void** Library::slot_in(const Symbol& vtable, const std::function<bool(std::string_view)>& is_wanted) const {
  const std::span slots(reinterpret_cast<void**>(vtable.address), vtable.size / sizeof(void*));
  return first_where(slots, [&](void* function) {
    const Symbol* symbol = symbol_at(reinterpret_cast<uintptr_t>(function));
    return symbol != nullptr && symbol->address == reinterpret_cast<uintptr_t>(function) &&
           is_wanted(symbol->name);
  });
}

}  // namespace culprit
