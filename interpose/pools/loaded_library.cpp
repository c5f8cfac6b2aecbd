#include "interpose/pools/loaded_library.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <mutex>

#include "base/range.h"
#include "base/search.h"

namespace culprit {
namespace {

uintptr_t page_of(uintptr_t address) {
  const auto page_size = static_cast<uintptr_t>(getpagesize());
  return address / page_size * page_size;
}

// The kernel writes the slot's own value back, so a read-only page gives an error and no signal.
bool is_read_only(void** slot) {
  void* value = *slot;
  const iovec from{static_cast<void*>(&value), sizeof value};
  const iovec to{static_cast<void*>(slot), sizeof value};
  return process_vm_writev(getpid(), &from, 1, &to, 1, 0) < 0 && errno == EFAULT;
}

}  // namespace

LoadedLibrary::LoadedLibrary(const dl_phdr_info& binary)
    : name_(binary.dlpi_name), load_bias_(binary.dlpi_addr), segments_(binary.dlpi_phdr, binary.dlpi_phnum) {}

bool LoadedLibrary::holds(const void* address) const { return segment_holding(address) != nullptr; }

const ElfW(Phdr) * LoadedLibrary::segment_holding(const void* address) const {
  return first_where(segments_, [&](const ElfW(Phdr) & segment) {
    return segment.p_type == PT_LOAD &&
           reinterpret_cast<uintptr_t>(address) - load_bias_ - segment.p_vaddr < segment.p_memsz;
  });
}

uint64_t LoadedLibrary::dynamic_value(int64_t tag) const {
  const auto* segment = first_with(segments_, uint32_t{PT_DYNAMIC}, &ElfW(Phdr)::p_type);
  if (segment == nullptr) return 0;
  for (const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(load_bias_ + segment->p_vaddr);
       entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

template <class Entry>
std::span<const Entry> LoadedLibrary::table(int64_t address_tag, uint64_t bytes) const {
  const uint64_t address = dynamic_value(address_tag);
  if (address == 0) return {};
  // The loader adds the bias itself, except where the dynamic section is read-only.
  return {reinterpret_cast<const Entry*>(address < load_bias_ ? address + load_bias_ : address),
          bytes / sizeof(Entry)};
}

std::vector<std::string> LoadedLibrary::symbols_with(std::string_view text) const {
  const auto bytes = table<char>(DT_STRTAB, dynamic_value(DT_STRSZ));
  const std::string_view names(bytes.data(), bytes.size());
  std::vector<std::string> found;
  for (size_t at = names.find(text); at != std::string_view::npos; at = names.find(text, at + 1))
    found.emplace_back(&names[names.rfind('\0', at) + 1]);
  return found;
}

std::vector<CallSlot> LoadedLibrary::call_slots() const {
  const char* names = table<char>(DT_STRTAB, 0).data();
  const auto* symbols = table<ElfW(Sym)>(DT_SYMTAB, 0).data();
  std::vector<CallSlot> slots;
  // Code that was compiled with -fno-plt has its slots in the second table.
  for (const auto relocations : {table<ElfW(Rela)>(DT_JMPREL, dynamic_value(DT_PLTRELSZ)),
                                 table<ElfW(Rela)>(DT_RELA, dynamic_value(DT_RELASZ))}) {
    for (const ElfW(Rela) & relocation : relocations) {
      const auto type = ELF64_R_TYPE(relocation.r_info);
      if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) continue;
      slots.push_back({names + symbols[ELF64_R_SYM(relocation.r_info)].st_name,
                       reinterpret_cast<void**>(load_bias_ + relocation.r_offset),
                       type == R_X86_64_GLOB_DAT});
    }
  }
  return slots;
}

std::vector<void**> LoadedLibrary::variables_holding(const void* value) const {
  std::vector<void**> found;
  for (const ElfW(Phdr) & segment : segments_) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
    const Range data = rounded_out({Address{load_bias_ + segment.p_vaddr}, segment.p_memsz}, sizeof(void*));
    for (void*& word : std::span(reinterpret_cast<void**>(data.begin.value), data.size / sizeof(void*))) {
      if (word == value) found.push_back(&word);
    }
  }
  return found;
}

bool LoadedLibrary::awaits_protection(void** slot) const {
  const auto* relro = first_with(segments_, uint32_t{PT_GNU_RELRO}, &ElfW(Phdr)::p_type);
  if (relro == nullptr) return false;
  const uintptr_t begin = load_bias_ + relro->p_vaddr;
  const uintptr_t page = page_of(reinterpret_cast<uintptr_t>(slot));
  return page_of(begin) <= page && page < page_of(begin + relro->p_memsz) && !is_read_only(slot);
}

void LoadedLibrary::redirect_export(const void* function, const void* hook) const {
  Dl_info found{};
  void* symbol = nullptr;
  while (dladdr1(function, &found, &symbol, RTLD_DL_SYMENT) != 0 && found.dli_saddr == function) {
    ElfW(Addr) & value = static_cast<ElfW(Sym)*>(symbol)->st_value;
    // The table may share its page with code that another thread is running.
    const ElfW(Word) flags = segment_holding(&value)->p_flags;
    const int rights =
        PROT_READ | ((flags & PF_W) != 0 ? PROT_WRITE : 0) | ((flags & PF_X) != 0 ? PROT_EXEC : 0);
    void* page = reinterpret_cast<void*>(page_of(reinterpret_cast<uintptr_t>(&value)));
    if (mprotect(page, sizeof value, rights | PROT_WRITE) != 0) return;
    std::atomic_ref(value).store(reinterpret_cast<uintptr_t>(hook) - load_bias_);
    mprotect(page, sizeof value, rights);
  }
}

void* LoadedLibrary::pin() const {
  return dlopen(name_.empty() ? nullptr : name_.c_str(), RTLD_LAZY | RTLD_NOLOAD);
}

bool overwrite_slot(void** slot, void* function) {
  // Two hooks may share a page, which the one must not protect under the other.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  void* page = reinterpret_cast<void*>(page_of(reinterpret_cast<uintptr_t>(slot)));
  const bool was_read_only = is_read_only(slot);
  if (mprotect(page, sizeof *slot, PROT_READ | PROT_WRITE) != 0) return false;
  std::atomic_ref(*slot).store(function);
  if (was_read_only) mprotect(page, sizeof *slot, PROT_READ);
  return true;
}

void for_each_library(const std::function<void(const LoadedLibrary&)>& visit) {
  auto* visitor = &visit;
  dl_iterate_phdr(
      [](dl_phdr_info* binary, size_t, void* erased) {
        (**static_cast<decltype(visitor)*>(erased))(LoadedLibrary(*binary));
        return 0;
      },
      static_cast<void*>(&visitor));
}

}  // namespace culprit
